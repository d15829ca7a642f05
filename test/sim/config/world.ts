// The simulation's world with versioned configuration: its sources, a garbage collector, and the guarantees for copies.
import { rollback } from '../../../cli/operations/rollback.ts';
import { Refusal } from '../../../cli/operations/operation.ts';
import { undo } from '../../../cli/operations/undo.ts';
import { jsonEqual } from '../../../controller/api/json.ts';
import { isObserved } from '../../../controller/api/observed.ts';
import { withValueAt } from '../../../controller/api/paths.ts';
import { Guarantees } from '../world/guarantees.ts';
import { hashOf, LOST_FIELD, replicaSetOf, tagOfReplicaSet } from '../world/pods.ts';
import { demand } from '../world/violation.ts';
import { deploymentIn, putTemplate, templateIn } from '../world/workload.ts';
import { World } from '../world/world.ts';
import {
  contentOf,
  copiesIn,
  hasCopies,
  mountedBy,
  putSource,
  SOURCES,
  valueIn,
  VERSIONED,
  withSources,
} from './sources.ts';

const isRevision = ({ metadata }) => metadata.annotations['rollout.argoproj.io/revision'] !== undefined;

class ConfigGuarantees extends Guarantees {
  onWrite(write, change, absorb) {
    const { kind, name, object } = change;
    const { api, view } = this.world;
    const before = view.one(kind, name);
    if (kind === 'ConfigMap' || kind === 'Secret') this.onCopy(write, object);
    if (kind === 'ReplicaSet' && object && isRevision(object) && !(before && isRevision(before)))
      this.onRevision(object);
    super.onWrite(write, change, absorb);

    for (const replicaSet of api.all('ReplicaSet').filter((it) => it.spec.replicas > 0 && hasCopies(it))) {
      for (const copy of mountedBy(replicaSet).filter((it) => !this.world.deleted.has(it.name))) {
        const owner = api.one(copy.kind, copy.name)?.metadata.ownerReferences[0].uid;
        demand(
          'copies',
          owner === replicaSet.metadata.uid,
          `pods refer to ${copy.name}, which is missing or about to go`,
        );
      }
    }
  }

  /** A stable ReplicaSet that is being made again has no pods until it has its copies. */
  afterPass(rollout) {
    const stable = replicaSetOf(this.world.view, rollout.status?.stableRS);
    if (stable === undefined || isRevision(stable)) super.afterPass(rollout);
  }

  onCopy(write, { kind, metadata, immutable, data }) {
    const { view } = this.world;
    demand('copies', write.verb === 'create' && immutable && !metadata.labels, `${metadata.name} is no plain new copy`);
    const source = SOURCES.find(({ name }) => metadata.name.endsWith(name));
    const pinned = replicaSetOf(
      view,
      JSON.parse(view.one('Rollout', 'web').metadata.annotations['outrider/config-pin'] ?? '{}').to,
    );
    const allowed = [valueIn(view, source), ...(pinned ? [contentOf(view, pinned)[SOURCES.indexOf(source)]] : [])];
    demand('copies', allowed.includes(data?.value), `${kind} ${metadata.name} holds ${data?.value}, not ${allowed}`);
  }

  onCreation(replicaSet) {
    const { affinity: _injected, ...stored } = replicaSet.spec.template.spec;
    const written = JSON.parse(JSON.stringify(stored).replaceAll(`${replicaSet.metadata.name}-`, ''));
    demand(
      'G1',
      jsonEqual(written, templateIn(this.world.view).spec),
      'the ReplicaSet does not have the whole template',
    );
    demand('G1', !(LOST_FIELD in stored), 'a ReplicaSet was made of a template that loses a field');
  }

  /** A twin would restart pods for nothing, or bring back what was rejected under another name. */
  onRevision(replicaSet) {
    const { api, deleted } = this.world;
    const identity = (it) => JSON.stringify([tagOfReplicaSet(it), hasCopies(it) && contentOf(api, it)]);
    const isWhole = (it) => isRevision(it) && !mountedBy(it).some(({ name }) => deleted.has(name));
    const twins = api.all('ReplicaSet').filter((it) => isWhole(it) && identity(it) === identity(replicaSet));
    demand('G5', twins.length <= 1, `a second ReplicaSet was made for ${identity(replicaSet)}`);
  }
}

export class ConfigWorld extends World {
  guarantees = new ConfigGuarantees(this);
  /** The names of copies that a user has deleted. */
  deleted = new Set();
  /** The latest `rollback` or `undo`: what the sources held then, and what the revision that it went to has. */
  returned;
  annotations = VERSIONED;

  constructor(setup, bug) {
    super({ ...setup, objects: [] }, bug);
    // Whichever event writes a template, its pods read the sources, and a Rollout that is applied anew has the settings.
    const put = this.api.put.bind(this.api);
    this.api.put = (object) => {
      const hasTemplate = ['Rollout', 'Deployment'].includes(object.kind) && object.spec.template !== undefined;
      const mounted = hasTemplate
        ? withValueAt(object, ['spec', 'template'], withSources(object.spec.template))
        : object;
      const isApplied = object.kind === 'Rollout' && object.metadata.uid === undefined;
      return put(isApplied ? withValueAt(mounted, ['metadata', 'annotations'], this.annotations) : mounted);
    };
    for (const source of SOURCES) if (!source.optional) putSource(this.api, source, 'first');
    for (const object of setup.objects) this.api.put(object);
  }

  get sources() {
    return SOURCES.map((it) => valueIn(this.api, it));
  }

  collectGarbage() {
    const owners = this.api.all('ReplicaSet').map(({ metadata }) => metadata.uid);
    for (const { kind, metadata } of copiesIn(this.api))
      if (!owners.includes(metadata.ownerReferences[0].uid)) this.api.remove(kind, metadata.name);
  }

  settle(options) {
    this.collectGarbage();
    return super.settle(options);
  }

  /** The CLI's own `rollback` or `undo`. It would wait in real time for a spec that is not yet observed. */
  async goBack(verb, toRevision = 0) {
    const { api, rollout } = this;
    const isBusy = rollout.metadata.annotations?.['outrider/rollback'] !== undefined;
    if (isBusy || !templateIn(api) || !isObserved(rollout, rollout.spec.workloadRef && deploymentIn(api))) return;
    const client = Object.create(api);
    client.get = (target) => api.get(target);
    client.patch = async (target, patch) => {
      if (!Array.isArray(patch)) return api.patch(target, patch);
      // The selector of a Deployment may have to follow its template.
      if (target.resource.kind === 'Deployment') return putTemplate(this, patch[1].value);
      const apply = (object, { path, value }) => withValueAt(object, path.split('/').slice(1), value);
      return api.put(patch.reduce(apply, await api.get(target)));
    };
    const named = { namespace: rollout.metadata.namespace, name: 'web' };
    const result = await { rollback, undo }[verb](client, named, { toRevision }).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
    });
    if (result === undefined || result.unchanged) return result;

    const { 'outrider/rollback': request, 'outrider/config-pin': pin } = this.rollout.metadata.annotations;
    if (request !== undefined) this.guarantees.rejections.rollback = JSON.parse(request);
    const target = pin && api.all('ReplicaSet').find((it) => hashOf(it) === JSON.parse(pin).to);
    if (target) this.returned = { sources: this.sources, content: contentOf(api, target) };
    return result;
  }
}
