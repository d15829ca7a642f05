import type { KubeObject } from '../../../../controller/api/objects.ts';
import type { Resource } from '../../../../controller/api/resources.ts';
import { messageOf } from '../../../../controller/kube/errors.ts';
import { Unreadable, type Facts } from './facts.ts';

export interface Finding {
  /** `unchecked`: something could not be looked at. */
  readonly severity: 'problem' | 'warning' | 'unchecked' | 'note';
  /** For programs, in PascalCase. */
  readonly code: string;
  /** Such as `Rollout shop/web`. */
  readonly subject?: string;
  readonly message: string;
  /** Every field or pod in question. The message may name only the first few. */
  readonly items?: readonly string[];
  readonly remedy: string;
  /** For a POSIX shell, in order. */
  readonly commands?: readonly string[];
}

export type Check = (facts: Facts) => Finding[];

const MOST_NAMED = 8;

export function nameOf({ metadata: { namespace, name } }: KubeObject): string {
  return namespace === undefined ? name : `${namespace}/${name}`;
}

export const crdName = ({ plural, group }: Resource): string => `${plural}.${group}`;

export const subjectOf = (object: KubeObject): string => `${object.kind} ${nameOf(object)}`;

export function listed(items: readonly string[]): string {
  const more = items.length - MOST_NAMED;
  return items.slice(0, MOST_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

export function unchecked(message: string, subject?: string): Finding {
  const remedy = 'Run it again as a user who may make this request.';
  return { severity: 'unchecked', code: 'NotChecked', subject, message, remedy };
}

/** An object that cannot be judged is named, and the others are still judged. */
export function forEachObject<Item extends KubeObject>(
  objects: readonly Item[],
  judge: (object: Item) => Finding[],
): Finding[] {
  return objects.flatMap((object) => {
    try {
      return judge(object);
    } catch (error) {
      if (error instanceof Unreadable) throw error;
      const finding = unchecked(`it cannot be judged: ${messageOf(error)}`, subjectOf(object));
      return [{ ...finding, remedy: 'Check its manifest with outrider lint.' }];
    }
  });
}
