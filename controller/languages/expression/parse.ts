// A Pratt parser for the syntax of expr-lang 1.17.
import { checkDepth } from './limits.ts';
import { takesPredicate } from './predicates.ts';
import { childrenOf, type Node } from './syntax.ts';
import { failAt, type Token, tokenize } from './tokens.ts';

const ORDERINGS = ['<', '<=', '>', '>='];
const NEGATABLE = ['in', 'matches', 'contains', 'startsWith', 'endsWith'];
const LOOSEST_FIRST = [
  ['|'],
  ['or', '||'],
  ['and', '&&'],
  ['==', '!=', ...ORDERINGS, ...NEGATABLE],
  ['..'],
  ['+', '-'],
  [], // Prefix `not` and `!`.
  ['*', '/', '%'],
  [], // Prefix `-` and `+`.
  ['**', '^'],
  ['??'],
];
const INFIX = new Map(LOOSEST_FIRST.flatMap((operators, power) => operators.map((it) => [it, power] as const)));
const PREFIX = new Map(Object.entries({ not: 6, '!': 6, '-': 8, '+': 8 }));
const SYNONYMS = new Map(Object.entries({ or: '||', and: '&&', not: '!', '^': '**' }));
const CONSTANTS = new Map(Object.entries({ true: true, false: false, nil: null }));
const RESERVED = new Set([...INFIX.keys(), 'not', 'let', 'if', 'else']);

export function parse(source: string): Node {
  const tree = new Parser(tokenize(source), source.length).whole();
  checkHeight(tree, 1);
  return tree;
}

/** `1 + 1 + 1 + …` is parsed in a loop, yet makes a deep tree. */
function checkHeight(node: Node, depth: number): void {
  checkDepth(depth);
  for (const child of childrenOf(node)) checkHeight(child, depth + 1);
}

class Parser {
  readonly #tokens: readonly Token[];
  readonly #end: Token;
  #position = 0;
  #depth = 0;

  constructor(tokens: readonly Token[], length: number) {
    this.#tokens = tokens;
    this.#end = { kind: 'end', text: '', at: length };
  }

  whole(): Node {
    const tree = this.#sequence();
    return this.#peek().kind === 'end' ? tree : this.#unexpected();
  }

  #peek(ahead = 0): Token {
    return this.#tokens[this.#position + ahead] ?? this.#end;
  }

  /** A string's text includes its quotes, so it is never taken for an operator. */
  #accept(text: string): boolean {
    if (this.#peek().text !== text) return false;
    this.#position++;
    return true;
  }

  #expect(text: string): void {
    if (!this.#accept(text)) this.#unexpected(`"${text}"`);
  }

  #unexpected(wanted?: string): never {
    const { kind, text, at } = this.#peek();
    const found = kind === 'end' ? 'end of expression' : kind === 'literal' ? text : `"${text}"`;
    return failAt(at, wanted === undefined ? `unexpected ${found}` : `expected ${wanted} but found ${found}`);
  }

  #word(): string {
    const { kind, text } = this.#peek();
    if (kind !== 'word') this.#unexpected('a name');
    this.#position++;
    return text;
  }

  #nested(read: () => Node): Node {
    checkDepth(++this.#depth);
    const node = read();
    this.#depth--;
    return node;
  }

  #sequence(): Node {
    const value = this.#expression();
    if (!this.#accept(';') || this.#peek().kind === 'end') return value;
    return { kind: 'let', value, body: this.#nested(() => this.#sequence()) };
  }

  #expression(): Node {
    return this.#nested(() => {
      if (this.#accept('let')) return this.#let();
      if (this.#accept('if')) return this.#if();
      let test = this.#operators(0);
      while (this.#accept('?')) {
        const then = this.#peek().text === ':' ? undefined : this.#expression();
        this.#expect(':');
        test = { kind: 'conditional', test, then, otherwise: this.#expression() };
      }
      return test;
    });
  }

  #let(): Node {
    const name = this.#word();
    this.#expect('=');
    const value = this.#expression();
    this.#expect(';');
    return { kind: 'let', name, value, body: this.#sequence() };
  }

  #if(): Node {
    const test = this.#expression();
    const then = this.#block();
    this.#expect('else');
    const otherwise = this.#accept('if') ? this.#nested(() => this.#if()) : this.#block();
    return { kind: 'conditional', test, then, otherwise };
  }

  #block(): Node {
    this.#expect('{');
    const body = this.#sequence();
    this.#expect('}');
    return body;
  }

  #operators(weakest: number): Node {
    let left = this.#operand();
    for (let previous = ''; ;) {
      const negated = this.#peek().text === 'not' && NEGATABLE.includes(this.#peek(1).text);
      const { text, at } = this.#peek(Number(negated));
      const power = INFIX.get(text);
      if (power === undefined || power < weakest) return left;
      this.#position += negated ? 2 : 1;
      if (previous === '??' && text !== '??' && text !== '|') {
        failAt(at, `"??" and "${text}" cannot be mixed without parentheses`);
      }
      previous = text;

      if (text === '|') left = this.#call(this.#word(), [left]);
      else if (ORDERINGS.includes(text)) left = this.#ordering(left, text, power);
      else {
        const operator = SYNONYMS.get(text) ?? text;
        const right = this.#nested(() => this.#operators(operator === '**' ? power : power + 1));
        left = { kind: 'binary', operator, left, right };
        if (negated) left = { kind: 'unary', operator: '!', operand: left };
      }
    }
  }

  #ordering(first: Node, operator: string, power: number): Node {
    const operators = [operator];
    const operands = [first];
    for (;;) {
      operands.push(this.#nested(() => this.#operators(power + 1)));
      const next = ORDERINGS.find((candidate) => this.#accept(candidate));
      if (next === undefined) return { kind: 'ordering', operators, operands };
      operators.push(next);
    }
  }

  #operand(): Node {
    const { text } = this.#peek();
    const power = PREFIX.get(text);
    if (power === undefined) return this.#postfix(this.#primary());
    this.#position++;
    const operand = this.#nested(() => this.#operators(power));
    return { kind: 'unary', operator: SYNONYMS.get(text) ?? text, operand };
  }

  #primary(): Node {
    const token = this.#peek();
    if (token.text === '.') return { kind: 'name', name: '#' };
    if (this.#accept('[')) return { kind: 'list', items: this.#separated(']', () => this.#expression()) };
    if (this.#accept('{')) return { kind: 'map', entries: this.#separated('}', () => this.#entry()) };
    if (this.#accept('(')) {
      const inner = this.#sequence();
      this.#expect(')');
      return inner;
    }
    const isName = token.text.startsWith('#') || (token.kind === 'word' && !RESERVED.has(token.text));
    if (!isName && token.kind !== 'literal') this.#unexpected();
    this.#position++;
    const value = token.kind === 'literal' ? token.value : CONSTANTS.get(token.text);
    if (value !== undefined) return { kind: 'literal', value };
    return this.#peek().text === '(' ? this.#call(token.text, []) : { kind: 'name', name: token.text };
  }

  #separated<Item>(close: string, read: (index: number) => Item): Item[] {
    const items: Item[] = [];
    while (!this.#accept(close)) {
      items.push(read(items.length));
      if (!this.#accept(',') && this.#peek().text !== close) this.#unexpected(`"," or "${close}"`);
    }
    return items;
  }

  #entry(): [Node, Node] {
    const token = this.#peek();
    let key: Node;
    if (token.text === '(') key = this.#expression();
    else if (token.kind === 'literal' || token.kind === 'word') {
      this.#position++;
      key = { kind: 'literal', value: 'value' in token && typeof token.value === 'string' ? token.value : token.text };
    } else this.#unexpected('a key');
    this.#expect(':');
    return [key, this.#expression()];
  }

  #call(name: string, piped: readonly Node[]): Node {
    this.#expect('(');
    const args = this.#separated(')', (index) => {
      const braced = takesPredicate(name) && index + piped.length === 1 && this.#peek().text === '{';
      return braced ? this.#block() : this.#expression();
    });
    return { kind: 'call', name, args: [...piped, ...args] };
  }

  #postfix(start: Node): Node {
    for (let of = start; ;) {
      const optional = this.#accept('?.');
      if (this.#accept('[')) of = this.#subscript(of, optional);
      else if (optional || this.#accept('.')) {
        const name = this.#word();
        of = this.#accept('(')
          ? { kind: 'method', of, name, optional, args: this.#separated(')', () => this.#expression()) }
          : { kind: 'member', of, key: { kind: 'literal', value: name }, optional };
      } else return of;
    }
  }

  #subscript(of: Node, optional: boolean): Node {
    const from = this.#peek().text === ':' ? undefined : this.#expression();
    if (from !== undefined && this.#accept(']')) return { kind: 'member', of, key: from, optional };
    if (!this.#accept(':')) this.#unexpected('"]"');
    const to = this.#peek().text === ']' ? undefined : this.#expression();
    this.#expect(']');
    return { kind: 'slice', of, from, to };
  }
}
