// What the releases of Argo Rollouts know, by the CRDs that they publish.
import type { HashDialect } from '../../../../controller/api/settings.ts';

export interface ArgoRelease {
  readonly name: string;
  readonly minor: number;
  readonly dialect: HashDialect;
}

const OLDEST = 6;
const NEWEST = 10;

export function parseArgoRelease(text: string): ArgoRelease {
  const minor = Number(/^v?1\.(\d+)(\.\d+(-[\w.]+)?)?$/.exec(text)?.[1]);
  if (!(minor >= OLDEST && minor <= NEWEST)) {
    const known = `v1.${OLDEST} to v1.${NEWEST}, such as v1.8.3`;
    throw new Error(
      `--hand-back: ${JSON.stringify(text)} is not a known release of Argo Rollouts. Name one of ${known}`,
    );
  }
  return { name: `Argo Rollouts v1.${minor}`, minor, dialect: minor < 9 ? 'v1.8' : 'v1.9' };
}

/** The ends of paths, without list indexes, by the first minor that has them. */
const FIELDS_SINCE: readonly (readonly [minor: number, ends: string])[] = [
  [
    7,
    `containers.restartPolicy initContainers.restartPolicy containers.resizePolicy initContainers.resizePolicy
    resources.claims postStart.sleep preStop.sleep spec.resourceClaims spec.schedulingGates
    podAffinityTerm.matchLabelKeys podAffinityTerm.mismatchLabelKeys
    requiredDuringSchedulingIgnoredDuringExecution.matchLabelKeys
    requiredDuringSchedulingIgnoredDuringExecution.mismatchLabelKeys
    workloadRef.scaleDown experiment.dryRun experiment.analysisRunMetadata trafficRouting.maxTrafficWeight
    prometheus.authentication.oauth2 web.authentication datadog.queries datadog.formula datadog.aggregator
    job.spec.backoffLimitPerIndex job.spec.maxFailedIndexes job.spec.podReplacementPolicy
    AnalysisRun.spec.ttlStrategy AnalysisTemplate.spec.templates ClusterAnalysisTemplate.spec.templates
    Experiment.spec.analysisRunMetadata`,
  ],
  [
    8,
    `steps.plugin nginx.canaryIngressAnnotations prometheus.rangeQuery datadog.secretRef newRelic.timeout
    metrics.consecutiveSuccessLimit`,
  ],
  [
    9,
    `valueFrom.fileKeyRef lifecycle.stopSignal containers.restartPolicyRules initContainers.restartPolicyRules
    securityContext.appArmorProfile securityContext.seLinuxChangePolicy securityContext.supplementalGroupsPolicy
    volumeMounts.recursiveReadOnly template.spec.hostnameOverride template.spec.resources claims.request
    resourceClaims.resourceClaimName resourceClaims.resourceClaimTemplateName volumes.image sources.podCertificate
    experiment.scaleDownDelaySeconds destinationRule.additionalSubsetNames canary.replicaProgressThreshold
    job.spec.managedBy job.spec.successPolicy kayenta.lookback`,
  ],
  [10, 'datadog.requestTimeout'],
  [NEWEST + 1, 'authentication.basicAuth'],
];

/** Each starts with a dot, and is matched against `.KIND.spec.…`. */
export function fieldsUnknownTo({ minor }: ArgoRelease): string[] {
  return FIELDS_SINCE.flatMap(([since, ends]) => (since > minor ? ends.split(/\s+/).map((end) => `.${end}`) : []));
}
