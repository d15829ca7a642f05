// The tree that the parser builds.

export type Node =
  | { readonly kind: 'literal'; readonly value: null | boolean | bigint | number | string }
  /** A variable, or in a predicate `#`, `#index` or `#acc`. */
  | { readonly kind: 'name'; readonly name: string }
  | { readonly kind: 'list'; readonly items: readonly Node[] }
  | { readonly kind: 'map'; readonly entries: readonly (readonly [Node, Node])[] }
  | { readonly kind: 'unary'; readonly operator: string; readonly operand: Node }
  | { readonly kind: 'binary'; readonly operator: string; readonly left: Node; readonly right: Node }
  /** `a <= b < c`: one operator fewer than operands. */
  | { readonly kind: 'ordering'; readonly operators: readonly string[]; readonly operands: readonly Node[] }
  /** Without `then` it is `test ?: otherwise`. */
  | { readonly kind: 'conditional'; readonly test: Node; readonly then?: Node; readonly otherwise: Node }
  | { readonly kind: 'member'; readonly of: Node; readonly key: Node; readonly optional: boolean }
  | { readonly kind: 'slice'; readonly of: Node; readonly from?: Node; readonly to?: Node }
  | { readonly kind: 'call'; readonly name: string; readonly args: readonly Node[] }
  | {
      readonly kind: 'method';
      readonly of: Node;
      readonly name: string;
      readonly args: readonly Node[];
      readonly optional: boolean;
    }
  /** Without a name it is `value; body`. */
  | { readonly kind: 'let'; readonly name?: string; readonly value: Node; readonly body: Node };

export type NodeOf<Kind extends Node['kind']> = Extract<Node, { kind: Kind }>;

export function childrenOf(node: Node): readonly Node[] {
  switch (node.kind) {
    case 'literal':
    case 'name':
      return [];
    case 'list':
      return node.items;
    case 'map':
      return node.entries.flat();
    case 'unary':
      return [node.operand];
    case 'binary':
      return [node.left, node.right];
    case 'ordering':
      return node.operands;
    case 'conditional':
      return [node.test, node.then, node.otherwise].filter((child) => child !== undefined);
    case 'member':
      return [node.of, node.key];
    case 'slice':
      return [node.of, node.from, node.to].filter((child) => child !== undefined);
    case 'call':
      return node.args;
    case 'method':
      return [node.of, ...node.args];
    case 'let':
      return [node.value, node.body];
  }
}

export function someNode(node: Node, test: (node: Node) => boolean): boolean {
  return test(node) || childrenOf(node).some((child) => someNode(child, test));
}
