// From a syntax tree to plain JSON as kubectl makes it, with the place of every member.
import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type Pair,
  type ParsedNode,
  type Scalar,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { isJsonObject, type JsonObject } from '../../api/json.ts';
import type { PathSegment } from '../../api/problem.ts';
import { MAX_DEPTH, MAX_FILE_PROBLEMS, MAX_FILE_VALUES } from './limits.ts';
import { DocumentError } from './problems.ts';
import { resolvePlain, type ScalarValue } from './scalars.ts';
import { templateLeftIn, tooDeep } from './syntax.ts';

/** Offsets within the document. A list item has the same for both. */
export interface Place {
  readonly key: number;
  readonly value: number;
}

type Places = Map<unknown, Map<PathSegment, Place>>;

export interface DuplicateKey {
  readonly path: readonly PathSegment[];
  readonly offset: number;
  readonly earlier: number;
}

/** The remaining limits, shared by all documents of one file. */
export interface Budget {
  values: number;
  aliased: number;
}

interface Anchored {
  readonly value: unknown;
  /** Values and characters, with aliases written out. */
  readonly size: number;
  readonly height: number;
}

const TAG = 'tag:yaml.org,2002:';
const TAG_TYPES = new Map([
  [`${TAG}int`, 'number'],
  [`${TAG}float`, 'number'],
  [`${TAG}bool`, 'boolean'],
  [`${TAG}null`, 'object'],
]);

export class ValueReader {
  readonly places: Places = new Map();
  readonly duplicates: DuplicateKey[] = [];
  private readonly anchors = new Map<string, Anchored | 'open'>();
  private readonly path: PathSegment[] = [];
  private size = 0;
  private deepest = 0;
  private openMerges = 0;

  constructor(private readonly budget: Budget) {}

  read(node: ParsedNode | null): unknown {
    if (node === null) return null;
    this.count(1, node.range[0]);
    if (isAlias(node)) return this.expand(node.source, node.range[0]);
    if (node.anchor === undefined) return this.readNode(node);

    const { size, deepest } = this;
    this.anchors.set(node.anchor, 'open');
    this.deepest = this.path.length;
    const value = this.readNode(node);
    const height = this.deepest - this.path.length;
    // If a nested anchor has the same name, it was defined later and wins.
    if (this.anchors.get(node.anchor) === 'open') {
      this.anchors.set(node.anchor, { value, size: this.size - size, height });
    }
    this.deepest = Math.max(deepest, this.deepest);
    return value;
  }

  private readNode(node: Scalar.Parsed | YAMLMap.Parsed | YAMLSeq.Parsed): unknown {
    if (isScalar(node)) {
      this.size += 1 + node.source.length;
      return readScalar(node);
    }
    this.size += 1;
    this.reach(1, node.range[0]);
    return isMap(node) ? this.readMap(node) : this.readList(node);
  }

  private count(values: number, offset: number): void {
    this.budget.values -= values;
    if (this.budget.values < 0) throw tooManyValues(offset);
  }

  private reach(height: number, offset: number): void {
    this.deepest = Math.max(this.deepest, this.path.length + height);
    if (this.deepest > MAX_DEPTH) throw tooDeep(offset);
  }

  private expand(name: string, offset: number): unknown {
    const anchored = this.anchors.get(name);
    if (anchored === undefined) {
      const hint = 'define the anchor earlier in the same document, or quote a value that starts with "*"';
      throw new DocumentError('Syntax', offset, `alias *${name} has no anchor`, hint);
    }
    if (anchored === 'open') {
      throw new DocumentError('Syntax', offset, `anchor &${name} contains itself`, 'write the value out');
    }
    if (anchored.size > this.budget.aliased) {
      throw new DocumentError('TooManyAliases', offset, 'aliases expand to too much data', 'nest fewer aliases');
    }
    this.budget.aliased -= anchored.size;
    this.size += anchored.size;
    this.reach(anchored.height, offset);
    return anchored.value;
  }

  private readAt(segment: PathSegment, node: ParsedNode | null): unknown {
    this.path.push(segment);
    const value = this.read(node);
    this.path.pop();
    return value;
  }

  private readList(node: YAMLSeq.Parsed): unknown[] {
    const list = node.items.map((item, index) => this.readAt(index, item));
    this.places.set(list, new Map(node.items.map(({ range }, index) => [index, { key: range[0], value: range[0] }])));
    return list;
  }

  private readMap(node: YAMLMap.Parsed): JsonObject {
    const object: JsonObject = {};
    const places = new Map<PathSegment, Place>();
    const merged = new Set<string>();
    for (const pair of node.items) {
      if (isScalar(pair.key) && pair.key.source === '<<' && pair.key.type === 'PLAIN') {
        // In kubectl a merge overwrites the keys written before it. Among several sources the first wins.
        const value = this.readMerged(pair);
        for (const source of [value].flat().reverse()) {
          // Nested merges copy their keys again at each level, and no alias is counted for that, so count the copies
          // here.
          if (this.openMerges > 0) this.count(2 * (this.places.get(source)?.size ?? 0), pair.key.range[0]);
          for (const [key, place] of this.places.get(source) ?? []) {
            define(object, String(key), source[key]);
            places.set(key, place);
            merged.add(String(key));
          }
        }
        this.forgetPlaces(pair.value, value);
        continue;
      }
      const key = this.readKey(pair.key);
      const offset = pair.key.range[0];
      const earlier = places.get(key);
      if (earlier !== undefined && !merged.delete(key) && this.duplicates.length < MAX_FILE_PROBLEMS) {
        this.duplicates.push({ path: [...this.path, key], offset, earlier: earlier.key });
      }
      define(object, key, this.readAt(key, pair.value));
      places.set(key, {
        key: offset,
        value: isScalar(pair.value) && pair.value.source !== '' ? pair.value.range[0] : offset,
      });
    }
    this.places.set(object, places);
    return object;
  }

  private readMerged(pair: Pair<ParsedNode, ParsedNode | null>): JsonObject | JsonObject[] {
    this.openMerges++;
    const value = this.read(pair.value);
    this.openMerges--;
    if (isJsonObject(value) || (Array.isArray(value) && value.every(isJsonObject))) return value;
    throw new DocumentError('Syntax', pair.key.range[0], '"<<" merges only maps', 'give it an alias of a map');
  }

  /** Frees the positions of a merged map, which nothing can refer to any more unless it has an anchor. */
  private forgetPlaces(node: ParsedNode | null, value: unknown): void {
    if (node === null || isAlias(node) || node.anchor !== undefined) return;
    this.places.delete(value);
    if (isSeq(node)) node.items.forEach((item, index) => this.forgetPlaces(item, (value as unknown[])[index]));
  }

  private readKey(node: ParsedNode): string {
    const key = this.read(node) as ScalarValue | object;
    if (key === null) throw new DocumentError('Syntax', node.range[0], 'a key is empty or null', 'quote the key');
    if (typeof key === 'object') throw templateLeftIn(node.range[0]);
    return String(key);
  }
}

export function tooManyValues(offset: number): DocumentError {
  const message = `the file has more than ${MAX_FILE_VALUES} keys and values: the rest was not read`;
  return new DocumentError('TooLarge', offset, message, 'split it');
}

function define(object: JsonObject, key: string, value: unknown): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

function readScalar({ source, tag, type, range }: Scalar.Parsed): ScalarValue {
  if (tag === `${TAG}binary`) return Buffer.from(source, 'base64').toString();
  const wanted = tag === undefined ? undefined : TAG_TYPES.get(tag);
  if (wanted === undefined && (tag !== undefined || type !== 'PLAIN')) return source;

  const value = resolvePlain(source);
  if (wanted !== undefined && typeof value !== wanted) {
    const message = `${JSON.stringify(source.slice(0, 80))} is not a !!${tag?.slice(TAG.length)}`;
    throw new DocumentError('Syntax', range[0], message, 'remove the tag');
  }
  if (typeof value === 'number' && !Number.isFinite(value)) {
    throw new DocumentError('Syntax', range[0], `${source} is not a number that JSON can hold`, 'quote it');
  }
  return value;
}
