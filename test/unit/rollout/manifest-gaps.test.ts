import { expect } from 'chai';
import type { ManagedFields, ReplicaSet } from '../../../controller/api/objects.ts';
import { type Path, valueAt, withValueAt } from '../../../controller/api/paths.ts';
import type { Schema } from '../../../controller/api/schema.ts';
import { cacheReplicaSet } from '../../../controller/pods/identity/cached-replica-set.ts';
import { explainGaps, findGaps } from '../../../controller/pods/template/manifest-gaps.ts';
import { rollout } from '../../support/builders.ts';

const POD = ['spec', 'template', 'spec'];
const POLICY = [...POD, 'initContainers', 0, 'restartPolicy'];
const DURATION = ['spec', 'strategy', 'canary', 'steps', 0, 'pause', 'duration'];
const APPLIED = rollout({
  steps: [{ pause: { duration: 5 } }],
  podSpec: { hostUsers: false, hostNetwork: false },
  spec: { minReadySeconds: 0 },
});
const OPEN: Schema = { 'x-kubernetes-preserve-unknown-fields': true };
const nest = (keys: string[], leaf: object): object => keys.reduceRight((inner, key) => ({ [key]: inner }), leaf);
const CLOSED = nest(
  [...POD, 'initContainers'].flatMap((key) => ['properties', key]),
  { items: { properties: { name: {} } } },
) as Schema;
const INIT = ['f:spec', 'f:template', 'f:spec', 'f:initContainers'];
const inSidecar = (key: string): object => nest([...INIT, 'k:{"name":"proxy"}', key], {});
const writer = (fieldsV1: object, manager = 'kubectl-edit', time = '2026-01-02T00:00:00Z'): ManagedFields => ({
  manager,
  time,
  fieldsV1,
});

interface History {
  readonly without: Path;
  readonly served?: Schema;
  readonly writer?: ManagedFields;
  readonly ranWhole?: boolean;
}

function causesOf({ without, served = OPEN, writer: other, ranWhole }: History): string[] {
  const managedFields = [writer({}, 'applier', '2026-01-01T00:00:00Z'), ...(other ? [other] : [])];
  const stored = withValueAt(withValueAt(APPLIED, without, undefined), ['metadata', 'managedFields'], managedFields);
  const template = valueAt(ranWhole ? APPLIED : stored, ['spec', 'template']);
  const replicaSet = cacheReplicaSet({ metadata: { name: 'web-1' }, spec: { template } } as ReplicaSet);
  const gaps = findGaps(APPLIED, stored, ({ manager }) => manager === 'applier')!;
  return Object.entries(explainGaps(gaps, served, [replicaSet])).flatMap(([cause, of]) => (of.length ? cause : []));
}

describe('a field that only the manifest has', () => {
  const steps = nest(['f:spec', 'f:strategy', 'f:canary', 'f:steps'], {});
  const edit = inSidecar('f:args');
  const cases: [name: string, history: History, want: string[]][] = [
    ['was pruned if the served CRD prunes it', { without: POLICY, served: CLOSED, ranWhole: true }, ['pruned']],
    ['is unexplained once the CRD keeps it', { without: POLICY }, ['unexplained']],
    ['was removed if a ReplicaSet has had it', { without: POLICY, ranWhole: true }, ['removed']],
    ['was removed if its container was edited since', { without: POLICY, writer: writer(edit) }, ['removed']],
    ['was removed if the steps were rewritten since', { without: DURATION, writer: writer(steps) }, ['removed']],
    ['is not explained by an earlier edit', { without: POLICY, writer: writer(edit, 'x', '2025') }, ['unexplained']],
    ['is not explained by set image', { without: POLICY, writer: writer(inSidecar('f:image')) }, ['unexplained']],
    ['nor where containers are atomic', { without: POLICY, writer: writer(nest(INIT, {})) }, ['unexplained']],
    ['nor by Argo Rollouts', { without: DURATION, writer: writer(steps, 'rollouts-controller') }, ['unexplained']],
    ['is no loss as a zero that means nothing', { without: [...POD, 'hostNetwork'] }, []],
    ['is no loss as a zero outside the pod', { without: ['spec', 'minReadySeconds'] }, []],
    ['counts as a zero that means something', { without: [...POD, 'hostUsers'] }, ['unexplained']],
  ];
  for (const [name, history, want] of cases) it(name, () => void expect(causesOf(history)).to.deep.equal(want));
});
