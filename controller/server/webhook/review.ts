// Judges one admission request, with the cluster's own pod schema and, for a suspect template, a dry run.
import { admit, objectToValidate, type AdmissionRequest, type AdmissionResponse } from '../../admission/admission.ts';
import { validateObject, type ValidationContext } from '../../admission/validate-object.ts';
import { BUDGET, countValues, OverBudget, oversized, spend, withinBudget } from '../../api/budget.ts';
import { isJsonObject, type JsonObject } from '../../api/json.ts';
import { HASH_LABEL } from '../../api/keys.ts';
import type { KubeObject } from '../../api/objects.ts';
import { startsWith, withValueAt } from '../../api/paths.ts';
import { isError, type Problem } from '../../api/problem.ts';
import { UNKNOWN_REFERENCES } from '../../api/references.ts';
import { settingsFor, type Settings } from '../../api/settings.ts';
import type { Rollout } from '../../api/types.ts';
import type { Thread } from '../../engine/thread.ts';
import type { KubeClient } from '../../kube/client-interface.ts';
import { sleep, type Clock } from '../../kube/clock.ts';
import { objectKey } from '../../kube/store.ts';
import type { TemplateChecker } from '../../pods/template/template-checker.ts';
import { dropMalformedResources } from '../../pods/template/malformed-resources.ts';
import { judgeTemplate } from '../../pods/template/verdict.ts';
import { newestPodSchema } from '../../schema/bundled-schemas.ts';
import { deletionWarning } from './deletion.ts';

/** The two waits together stay well inside the API server's 3 s webhook timeout. */
export const SCHEMA_WAIT_MS = 750;
export const DRY_RUN_WAIT_MS = 1250;
const MOST_DRY_RUNS = 16;
const LONGEST_REST_MS = 500;
/** To check it against the schemas. */
const STEPS_PER_VALUE = 40;
/** No namespace can have this name. */
export const WEBHOOK_ACCOUNT = '(webhook)';
const BUSY = "its namespace has used its share of the webhook's time";

export interface ReviewerOptions {
  readonly checker: Pick<TemplateChecker, 'schema' | 'checkReplicaSet'>;
  readonly client: Pick<KubeClient, 'find'>;
  readonly clock: Clock;
  readonly thread: Thread;
  readonly settings: Settings;
  readonly instanceId?: string;
  /** Set for a controller that serves one namespace. */
  readonly watchedNamespace?: string;
}

export class Reviewer {
  /** Until the cluster's own pod schema is loaded, an unknown field may be a real one, and is not an error. */
  private schema: Pick<ValidationContext, 'podSchema' | 'releaseIsUnknown'> = {
    podSchema: newestPodSchema(),
    releaseIsUnknown: true,
  };
  private refreshing: Promise<void> | undefined;
  private dryRuns = 0;

  constructor(private readonly options: ReviewerOptions) {}

  /** Reads the schema and compiles it, so that the first request need not wait for either. */
  async warmUp(): Promise<void> {
    await this.refreshSchema();
    validateObject({ kind: 'Rollout', spec: { template: {} } }, this.context());
  }

  async review(request: AdmissionRequest): Promise<AdmissionResponse> {
    if (request.operation === 'DELETE') return this.reviewDeletion(request);
    const { instanceId, watchedNamespace } = this.options;
    const object = objectToValidate(request, instanceId);
    if (object === undefined || (watchedNamespace && object.metadata.namespace !== watchedNamespace)) {
      return admit(request, [], []);
    }
    await this.within(SCHEMA_WAIT_MS, this.refreshSchema());

    const answer = await this.check(request, object).catch((error: unknown) => {
      if (error instanceof OverBudget) return error.message;
      throw error;
    });
    if (typeof answer !== 'string') return answer;
    // The controller checks every object again, and acts on none that it could not check.
    return { uid: request.uid, allowed: true, warnings: [`Outrider has not checked this object: ${answer}`] };
  }

  private async check(request: AdmissionRequest, object: KubeObject): Promise<AdmissionResponse> {
    const found = await this.validate(object);
    if (found.length === 0) return admit(request, [], []);

    // A dry run overrules our own template checks. Run it on the old version too, so that the two can be compared.
    const versions = request.oldObject ? [object, request.oldObject] : [object];
    const suspect = found.some(({ path }) => startsWith(path, ['spec', 'template']));
    const asking = suspect ? Promise.all(versions.map((version) => this.serverVerdict(version))) : undefined;
    const [verdict, oldVerdict] = (asking && (await this.within(DRY_RUN_WAIT_MS, asking))) ?? [];
    const now = verdict === undefined ? found : await this.validate(object, verdict);
    const before = request.oldObject && now.some(isError) ? await this.validate(request.oldObject, oldVerdict) : [];
    return admit(request, now, before);
  }

  /** Throws `OverBudget`. */
  private async validate(version: KubeObject, verdict?: readonly Problem[]): Promise<Problem[]> {
    const { thread } = this.options;
    // Anyone can call the webhook and claim a namespace, which must not slow that namespace's releases.
    const owner = objectKey(WEBHOOK_ACCOUNT, version.metadata.namespace ?? '');
    const late = new AbortController();
    const cancel = this.options.clock.after(LONGEST_REST_MS, () => late.abort(new OverBudget(BUSY)));
    await thread.turn(owner, 'pass', late.signal).finally(cancel);
    const check = (): Problem[] => {
      const { managedFields: _, ...metadata } = version.metadata as KubeObject['metadata'] & JsonObject;
      const written = { ...version, metadata, status: undefined } as unknown as JsonObject;
      // A spec that is too large is refused at a glance.
      if (!isJsonObject(written.spec) || oversized(written.spec) === undefined)
        spend(STEPS_PER_VALUE * countValues(written, BUDGET.values));
      return validateObject(written, this.context(), verdict);
    };
    return withinBudget(check, (why) => {
      throw new OverBudget(`that ${why}. Run \`outrider lint\` on it`);
    });
  }

  /** Never refuses. */
  private async reviewDeletion(request: AdmissionRequest): Promise<AdmissionResponse> {
    const { client, instanceId, watchedNamespace } = this.options;
    const object = objectToValidate({ uid: request.uid, object: request.oldObject }, instanceId);
    const isOurs = object !== undefined && (!watchedNamespace || object.metadata.namespace === watchedNamespace);
    const warning = isOurs ? await this.within(DRY_RUN_WAIT_MS, deletionWarning(request, client)) : undefined;
    return { uid: request.uid, allowed: true, ...(warning !== undefined && { warnings: [warning] }) };
  }

  private context(): ValidationContext {
    // GitOps tools apply objects in any order, so no reference is looked up.
    return { ...this.schema, settings: this.options.settings, references: UNKNOWN_REFERENCES };
  }

  private refreshSchema(): Promise<void> {
    this.refreshing ??= this.options.checker
      .schema()
      .then((podSchema) => void (this.schema = { podSchema }))
      .catch(() => undefined)
      .finally(() => (this.refreshing = undefined));
    return this.refreshing;
  }

  /**
   * The problems that a dry run finds in the pod template. Undefined unless this is a Rollout with an inline template.
   */
  private async serverVerdict(object: KubeObject): Promise<Problem[] | undefined> {
    const { metadata, kind, spec } = object as Partial<Rollout> & KubeObject;
    if (kind !== 'Rollout' || spec?.workloadRef != null || !isJsonObject(spec?.template)) return undefined;
    if (this.dryRuns >= MOST_DRY_RUNS) throw new Error('too many dry runs are under way');

    // Use a selector that always matches, so that a wrong selector, which the rules report, does not fail the dry run.
    const selector = { matchLabels: { [HASH_LABEL]: 'dry-run' } };
    const { name, namespace, annotations } = metadata;
    const settings = settingsFor(annotations, this.options.settings);
    const kept = settings.policy.refusesDroppedFields ? undefined : dropMalformedResources(spec.template);
    const template = withValueAt(kept?.template ?? spec.template, ['metadata', 'labels', HASH_LABEL], 'dry-run');
    const replicaSet = { metadata: { name, namespace }, spec: { replicas: 0, selector, template } };
    this.dryRuns++;
    const verdict = await this.options.checker.checkReplicaSet(replicaSet).finally(() => this.dryRuns--);

    const { problems } = judgeTemplate(verdict, { settings, alreadyLost: [], rolloutName: name, namespace });
    // A refusal without a field comes from an admission policy, which may accept the real ReplicaSet. Ignore this dry
    // run.
    if (problems.some(({ severity, path }) => severity === 'error' && path.length <= 2)) throw new Error('no verdict');
    return [...(kept?.problems ?? []), ...problems].map((problem) => ({
      ...problem,
      hint: problem.hint?.replace(/kubectl annotate .*/, ANNOTATE),
    }));
  }

  /** Undefined if the work fails or is late. */
  private async within<Value>(ms: number, work: Promise<Value>): Promise<Value | undefined> {
    const done = new AbortController();
    const late = sleep(this.options.clock, ms, done.signal).then(() => undefined);
    return Promise.race([work.catch(() => undefined), late]).finally(() => done.abort());
  }
}

/** The controller's hint is a command, which cannot work on an object that has just been refused. */
const ANNOTATE = 'add the annotation outrider/dropped-fields: warn';
