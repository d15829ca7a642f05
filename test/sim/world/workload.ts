// Users whose template is in a Deployment. The model runs no pods for that: all of its replicas are taken to serve.
const REFERENCE = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };

export const deploymentIn = (objects) => objects.one('Deployment', 'web');

export const templateIn = (objects) =>
  objects.one('Rollout', 'web').spec.template ?? deploymentIn(objects)?.spec.template;

function deploymentOf(spec) {
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' }, spec };
}

/** Creation times have whole seconds, and nobody creates a Deployment twice in one. */
function removeDeployment(api) {
  api.remove('Deployment', 'web');
  api.now += 1000;
}

/** The same setup as a hand-over from a Deployment of `size`. Without `sized`, the Rollout names no `replicas`. */
export function handingOver(setup, { size, scaleDown, sized }) {
  const rollout = setup.objects.at(-1);
  const { template, selector, replicas, ...rest } = rollout.spec;
  const spec = { ...rest, ...(sized && { replicas }), workloadRef: { ...REFERENCE, scaleDown } };
  const deployment = deploymentOf({ replicas: size, selector, template });
  return { ...setup, objects: [...setup.objects.slice(0, -1), deployment, { ...rollout, spec }] };
}

/** A Deployment whose selector names the version is replaced, since a selector cannot be edited. */
export function putTemplate(world, template, selectsVersion) {
  const { api, rollout } = world;
  if (rollout.spec.workloadRef === undefined) return api.put({ ...rollout, spec: { ...rollout.spec, template } });
  const before = deploymentIn(api)?.spec;
  const { app, version } = template.metadata.labels;
  const had = before?.selector.matchLabels.version;
  const matchLabels = (selectsVersion ?? had) ? { app, version } : { app };
  if (before !== undefined && had !== matchLabels.version) removeDeployment(api);
  api.put(deploymentOf({ replicas: before?.replicas ?? 0, selector: { matchLabels }, template }));
}

/** Points the Rollout at a Deployment with this template, and with or without one more selector label. */
export function changeSelector(world, template, selectsVersion) {
  world.edit({ spec: { template: null, selector: null, workloadRef: REFERENCE } });
  putTemplate(world, template, selectsVersion);
}

/** With `replicas`, it is created again at once. Otherwise the next release does that. */
export function deleteWorkload(world, replicas) {
  const before = deploymentIn(world.api);
  if (before === undefined) return;
  removeDeployment(world.api);
  if (replicas !== undefined) world.api.put(deploymentOf({ ...before.spec, replicas }));
}

export function scaleWorkload(world, replicas) {
  if (deploymentIn(world.api)) world.api.merge('Deployment', 'web', { spec: { replicas } });
}
