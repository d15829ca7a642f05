// Each script asks `PROGRAM __complete WORDS...`, which answers as programs made with Cobra do: a candidate on each
// line, with a tab before its description, and last `:4`, or `:0` if file names fit.
const SCRIPTS = {
  bash: (program: string, name: string) => `${name}() {
  local words line
  read -r -a words <<<"\${COMP_LINE:0:COMP_POINT}"
  [[ \${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :0) compopt -o default 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("\${line%%$'\\t'*}") ;;
    esac
  done < <(${program} __complete "\${words[@]:1}" 2>/dev/null)
}
complete -F ${name} ${program}`,

  zsh: (program: string, name: string) => `#compdef ${program}
${name}() {
  local -a lines
  lines=("\${(@f)$(${program} __complete "\${(@)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ \${lines[-1]} == :0 ]]; then _files; return; fi
  lines=("\${(@)lines[1,-2]}")
  lines=("\${(@)lines//:/\\\\:}")
  lines=("\${(@)lines/$'\\t'/:}")
  _describe ${program} lines
}
if [[ \${funcstack[1]} == _${program} ]]; then ${name} "$@"; else compdef ${name} ${program}; fi`,

  fish: (program: string, name: string) => `function ${name}
  set -l words (commandline -opc)
  set -e words[1]
  set -l current (commandline -ct)
  set -l lines (${program} __complete $words "$current" 2>/dev/null)
  if test "$lines[-1]" = :0
    __fish_complete_path "$current"
  else
    string match -v -- ':*' $lines
  end
end
complete -c ${program} -f -a '(${name})'`,

  powershell: (program: string) => `Register-ArgumentCompleter -Native -CommandName '${program}' -ScriptBlock {
  param($current, $ast, $cursor)
  $words = @($ast.CommandElements | Select-Object -Skip 1 |
    Where-Object { $_.Extent.StartOffset -lt $cursor } | ForEach-Object { $_.Extent.Text })
  if ($current -eq '') { $words += ' ' }
  & '${program}' __complete @words 2>$null | Where-Object { $_ -notlike ':*' } | ForEach-Object { ($_ -split "\`t")[0] }
}`,
};

export type Shell = keyof typeof SCRIPTS;
export const SHELLS = Object.keys(SCRIPTS);

export function completionScript(shell: Shell, program: string): string {
  return SCRIPTS[shell](program, `__${program.replaceAll('-', '_')}_complete`);
}
