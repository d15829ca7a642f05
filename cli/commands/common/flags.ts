// Flags and flag parsers that several commands share.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../../../controller/api/time.ts';
import type { Images } from '../../operations/set-image.ts';

/** For a flag that may be repeated. */
export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Write a whole number.');
  return Number(text);
}

export function imageAssignment(text: string, earlier: Images = []): Images {
  const [, container, image] = /^([^=\s]+)=([^=\s]+)$/.exec(text) ?? [];
  if (container === undefined || image === undefined) throw new InvalidArgumentError('Write CONTAINER=IMAGE.');
  return [...earlier, [container, image]];
}

/** In milliseconds. */
export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined || ms < 0) throw new InvalidArgumentError('Write a duration such as 30s, 5m or 1h30m.');
  return ms;
}

/** kubectl's flags. They belong to the program, so they may stand before or after the verb. */
export function addConnectionFlags(program: Command): void {
  program
    .option('-n, --namespace <namespace>', "the namespace (default: the context's)")
    .option('--kubeconfig <file>', 'the kubeconfig file (default: $KUBECONFIG, or ~/.kube/config)')
    .option('--context <name>', 'the kubeconfig context')
    // `lint --cluster` takes no name.
    .option('--cluster [name]', 'the kubeconfig cluster')
    .option('--user <name>', 'the kubeconfig user')
    .option('-s, --server <url>', 'the address of the API server')
    .option('--token <token>', 'a bearer token')
    .option('--username <name>', 'a user for basic authentication')
    .option('--password <password>', "that user's password")
    .option('--as <user>', 'a user to impersonate')
    .option('--as-group <group>', 'a group to impersonate; may be repeated', collect)
    .option('--as-uid <uid>', 'a UID to impersonate')
    .option('--certificate-authority <file>', "the certificate of the server's authority")
    .option('--client-certificate <file>', 'a client certificate')
    .option('--client-key <file>', "the client certificate's key")
    .option('--insecure-skip-tls-verify', "do not check the server's certificate")
    .option('--tls-server-name <name>', "the name to expect in the server's certificate")
    .option('--proxy-url <url>', 'a proxy in front of the API server')
    .option('--request-timeout <duration>', 'how long to wait for one request, such as 10s')
    .option('--loglevel <level>', "the controller's log level: debug, info, warn or error");
  // Scripts pass these to tune Go's client, which has no counterpart here.
  for (const flags of ['-v, --kloglevel <level>', '--cache-dir <folder>', '--disable-compression']) {
    program.addOption(new Option(flags).hideHelp());
  }
}

export function outputOption(): Option {
  return new Option('-o, --output <format>', 'print data in place of text').choices(['json', 'yaml']);
}

export function ifRevisionOption(): Option {
  const description = 'act only if the Rollout is at this revision, with no newer template waiting';
  return new Option('--if-revision <number>', description).argParser(wholeNumber);
}

export function reasonOption(): Option {
  return new Option('--reason <text>', 'why, for `history --timeline`');
}

const NOUNS = { rollout: 'ro', experiment: 'exp', analysisrun: 'ar' };

/** The command for a kind under a verb, which answers to the singular, the plural and the short name. */
export function noun(verb: Command, singular: keyof typeof NOUNS, name: string = singular): Command {
  return verb.command(name).aliases([NOUNS[singular], singular, `${singular}s`].filter((alias) => alias !== name));
}
