// The ConfigMaps and the Secret that the pods of these histories read, and what a ReplicaSet gives its pods of each.
export const SOURCES = [
  { kind: 'ConfigMap', name: 'settings' },
  { kind: 'ConfigMap', name: 'extras', optional: true },
  { kind: 'Secret', name: 'login' },
];

export const VERSIONED = { 'outrider/config': 'versioned', 'outrider/config-secrets': 'login' };

export function withSources(template) {
  const volumes = [
    { name: 'settings', configMap: { name: 'settings' } },
    { name: 'extras', projected: { sources: [{ configMap: { name: 'extras', optional: true } }] } },
    { name: 'login', secret: { secretName: 'login' } },
  ];
  return { ...template, spec: { volumes, ...template.spec } };
}

/** In the order of `SOURCES`. */
export function mountedBy({ spec }) {
  const [settings, extras, login] = spec.template.spec.volumes;
  const names = [settings.configMap.name, extras.projected.sources[0].configMap.name, login.secret.secretName];
  return SOURCES.map(({ kind }, index) => ({ kind, name: names[index] }));
}

export const valueIn = (objects, { kind, name }) => objects.one(kind, name)?.data?.value;
export const contentOf = (objects, replicaSet) => mountedBy(replicaSet).map((it) => valueIn(objects, it));
export const hasCopies = (replicaSet) => mountedBy(replicaSet)[0].name !== SOURCES[0].name;

export function copiesIn(objects) {
  const isCopy = ({ metadata }) => metadata.name !== 'freeze' && !SOURCES.some(({ name }) => name === metadata.name);
  return [...objects.all('ConfigMap'), ...objects.all('Secret')].filter(isCopy);
}

export function putSource(api, { kind, name }, value) {
  const labels = { 'app.kubernetes.io/instance': 'shop' };
  api.put({
    apiVersion: 'v1',
    kind,
    metadata: { name, labels },
    ...api.one(kind, name),
    data: { value, fixed: 'same' },
  });
}
