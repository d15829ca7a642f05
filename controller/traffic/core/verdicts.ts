import type { PathSegment } from '../../api/problem.ts';
import { RouteFault, type RouteResult } from './definition.ts';
import type { RouterVerdict } from './router.ts';

export const IN_FORCE: RouterVerdict = { kind: 'inForce' };
export const pending = (reason: string): RouterVerdict => ({ kind: 'pending', reason });
export const rejected = (reason: string): RouterVerdict => ({ kind: 'rejected', reason });

export function worstOf(verdicts: readonly RouterVerdict[]): RouterVerdict {
  const refusals = new Set(verdicts.flatMap((verdict) => (verdict.kind === 'rejected' ? [verdict.reason] : [])));
  if (refusals.size > 0) return rejected([...refusals].join('; '));
  return verdicts.find((verdict) => verdict.kind === 'pending') ?? IN_FORCE;
}

/** Turns an exception into a fault of this one object, so that a malformed object does not block the others. */
export function attempt(path: readonly PathSegment[], plan: () => RouteResult | RouteResult[]): RouteResult[] {
  try {
    return [plan()].flat();
  } catch (error) {
    if (error instanceof RouteFault) return [{ fault: { path, message: error.message, missing: error.missing } }];
    if (!(error instanceof TypeError)) throw error;
    const message = `${path.join('.')} or the object that it names is malformed: ${error.message}`;
    return [{ fault: { path, message } }];
  }
}

/** Empty if reading throws. The same error is reported when the object is planned. */
export function readable<Item>(read: () => Item | Item[]): Item[] {
  try {
    const items = read();
    return Array.isArray(items) ? items : [items];
  } catch (error) {
    if (error instanceof RouteFault || error instanceof TypeError) return [];
    throw error;
  }
}
