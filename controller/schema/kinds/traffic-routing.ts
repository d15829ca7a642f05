import { flag, freeForm, int32, int64, list, object, text, textMap, texts, use } from './builders.ts';

const virtualService = object('IstioVirtualService', 'A VirtualService whose weights are managed.', {
  'name!': text('Its name, or name.namespace for one in another namespace.'),
  routes: texts('The HTTP routes to weight. May be left out if there is only one.'),
  tlsRoutes: list(
    'The TLS routes to weight.',
    object('IstioTlsRoute', 'Picks a TLS route by what it matches.', {
      port: int64('The port that the route matches.'),
      sniHosts: texts('All the SNI hosts that the route matches.'),
    }),
  ),
  tcpRoutes: list(
    'The TCP routes to weight.',
    object('IstioTcpRoute', 'Picks a TCP route by its port.', { port: int64('The port that the route matches.') }),
  ),
});

const istio = object('IstioTrafficRouting', 'Splits traffic with Istio.', {
  virtualService,
  virtualServices: list('Several VirtualServices, in place of virtualService.', virtualService),
  destinationRule: object('IstioDestinationRule', 'Splits by subset instead of by host.', {
    'name!': text('The name of the DestinationRule.'),
    'canarySubsetName!': text('The subset that is pointed at canary pods.'),
    'stableSubsetName!': text('The subset that is pointed at stable pods.'),
    additionalSubsetNames: texts("Subsets that keep their weight, which comes out of stable's share."),
  }),
});

const nginx = object('NginxTrafficRouting', 'Splits traffic with ingress-nginx, through a canary Ingress.', {
  stableIngress: text('The Ingress that leads to the stable Service. It is never changed.'),
  stableIngresses: texts('Several Ingresses, in place of stableIngress.'),
  annotationPrefix: text('Defaults to nginx.ingress.kubernetes.io.'),
  additionalIngressAnnotations: textMap('Annotations for the canary Ingress. The prefix is put before each key.'),
  canaryIngressAnnotations: textMap('Annotations for the canary Ingress, taken as written.'),
});

const alb = object('AlbTrafficRouting', 'Splits traffic with an AWS Application Load Balancer.', {
  ingress: text('The Ingress whose action annotation is managed.'),
  ingresses: texts('Several Ingresses, in place of ingress.'),
  'servicePort!': int32('The port of the Services behind the action.'),
  rootService: text("The backend name in the Ingress's rules. Defaults to the stable Service."),
  annotationPrefix: text('Defaults to alb.ingress.kubernetes.io.'),
  stickinessConfig: object('AlbStickiness', 'Keeps a client on one target group.', {
    'enabled!': flag('Turns stickiness on.'),
    'durationSeconds!': int64('How long a client stays, from 1 to 604800.'),
  }),
});

const virtualNode = object('AppMeshVirtualNodeReference', 'Names a VirtualNode.', { 'name!': text('Its name.') });

const appMesh = object('AppMeshTrafficRouting', 'Splits traffic with AWS App Mesh.', {
  virtualService: object('AppMeshVirtualService', 'The VirtualService whose router is managed.', {
    'name!': text('Its name.'),
    routes: texts('The routes to weight. Defaults to all.'),
  }),
  virtualNodeGroup: object('AppMeshVirtualNodeGroup', 'The two nodes that share the traffic.', {
    'canaryVirtualNodeRef!': use(virtualNode, 'The node for canary pods.'),
    'stableVirtualNodeRef!': use(virtualNode, 'The node for stable pods.'),
  }),
});

export const trafficRouting = object('TrafficRouting', 'Shifts traffic with routers instead of by pod count.', {
  istio,
  nginx,
  alb,
  appMesh,
  smi: object('SmiTrafficRouting', 'Splits traffic with an SMI TrafficSplit.', {
    rootService: text('The Service that clients call. Defaults to the stable Service.'),
    trafficSplitName: text("Defaults to the Rollout's name."),
  }),
  ambassador: object('AmbassadorTrafficRouting', 'Splits traffic with Ambassador or Emissary.', {
    'mappings!': texts('The Mappings to the stable Service. Each gets a canary copy.'),
  }),
  traefik: object('TraefikTrafficRouting', 'Splits traffic with Traefik.', {
    'weightedTraefikServiceName!': text('The weighted TraefikService that lists both Services.'),
  }),
  apisix: object('ApisixTrafficRouting', 'Splits traffic with Apache APISIX.', {
    route: object('ApisixRoute', 'The ApisixRoute whose weights are managed.', {
      'name!': text('Its name.'),
      rules: texts("The HTTP rules to weight. Defaults to the one with the route's name."),
    }),
  }),
  plugins: freeForm('Settings by plugin name. argoproj-labs/gatewayAPI is built in.'),
  managedRoutes: list(
    'The routes that header and mirror steps may create, in order of precedence.',
    object('ManagedRoute', 'A route that the controller owns.', { 'name!': text('Its name.') }),
  ),
  maxTrafficWeight: int32('The weight that means all traffic. Defaults to 100.'),
});
