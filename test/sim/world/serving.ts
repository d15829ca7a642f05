// G8: pods that serve stay until their replacements serve.
import { hashOf, isLooping, servingIn, tagOfReplicaSet } from './pods.ts';
import { demand } from './violation.ts';

export function demandServingPodsStay(world, before, after) {
  const { view } = world;
  const { spec } = view.one('Rollout', 'web');
  const hash = hashOf(before);
  const emptied = (after?.spec.replicas ?? 0) === 0 && servingIn(view, hash, (pod) => !isLooping(pod)) > 0;
  if (!emptied || spec.replicas === 0) return;

  const { canary, blueGreen } = spec.strategy;
  const tag = tagOfReplicaSet(before);
  // Behind a router, the weights say whether the stable Service gets requests.
  const service = canary?.trafficRouting
    ? undefined
    : view.one('Service', canary?.stableService ?? blueGreen?.activeService);
  const selected = service?.spec.selector['rollouts-pod-template-hash'];
  demand('G8', selected !== hash, `${tag} lost its last pod while Service ${service?.metadata.name} selects it`);

  const othersServe = view.all('ReplicaSet').some((it) => hashOf(it) !== hash && servingIn(view, hashOf(it)) > 0);
  const isBasic = canary !== undefined && canary.trafficRouting === undefined;
  const { traffic } = world.guarantees;
  const serves = isBasic
    ? traffic.floor() > 0
    : traffic.flows().some((flow) => flow.percent > 0 && [hash, undefined].includes(flow.hash));
  demand('G8', othersServe || !serves, `the last pods that serve, those of ${tag}, were removed`);
}
