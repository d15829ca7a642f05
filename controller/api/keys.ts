// Labels and annotations shared with Argo Rollouts.
export const HASH_LABEL = 'rollouts-pod-template-hash';
export const INSTANCE_ID_LABEL = 'argo-rollouts.argoproj.io/controller-instance-id';
export const ROLLOUT_TYPE_LABEL = 'rollout-type';
export const STEP_INDEX_LABEL = 'step-index';
export const RUN_UID_LABEL = 'analysisrun.argoproj.io/uid';
export const REVISION = 'rollout.argoproj.io/revision';
export const REVISION_HISTORY = 'rollout.argoproj.io/revision-history';
export const DESIRED_REPLICAS = 'rollout.argoproj.io/desired-replicas';
export const WORKLOAD_GENERATION = 'rollout.argoproj.io/workload-generation';
export const EPHEMERAL_METADATA = 'rollout.argoproj.io/ephemeral-metadata';
export const SCALE_DOWN_DEADLINE = 'scale-down-deadline';
export const MANAGED_BY = 'argo-rollouts.argoproj.io/managed-by-rollouts';
export const NOTIFIED = 'notified.notifications.argoproj.io';
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

// Outrider's records on ReplicaSets. Each may be missing, and its absence has a safe meaning.
/** SHA-256 of the Rollout template that this ReplicaSet stands for. */
export const TEMPLATE_DIGEST = 'outrider/template-digest';
/** JSON list of the template paths that the API server dropped from this revision. */
export const LOST_FIELDS = 'outrider/lost-fields';
/** `<revision>/<step index>`: the step that the current pause belongs to, so that a resume approves no other step. */
export const PAUSED_AT = 'outrider/paused-at';
/** `<time> <traffic state>`: when weights, routes and selectors last changed. The drain is timed from then. */
export const TRAFFIC_SINCE = 'outrider/traffic-since';
/** `<revision> <time>`: since when a crash-looping pod has kept this revision from progressing. */
export const HELD_SINCE = 'outrider/held-since';
/** The scale-down deadline that this ReplicaSet got when it stopped being stable. A fast rollback needs it. */
export const SERVED_UNTIL = 'outrider/served-until';
/** JSON of the template's own labels and annotations that ephemeral metadata has overwritten, to restore them later. */
export const COVERED_METADATA = 'outrider/covered-metadata';
/** A number that counts up with each revision that becomes stable. 0 until this one does. */
export const WAS_STABLE = 'outrider/was-stable';
/** JSON of when, by whom and why this revision was rejected. */
export const REJECTED = 'outrider/rejected';
/** `<revision>/<step hash>/<step index> <seconds>`: where the release was suspended, and how long it had paused there. */
export const SUSPENDED = 'outrider/suspended';
/** `<revision>/<step index> <counts>`: the best counts of pods that this step has had. */
export const HIGH_WATER = 'outrider/high-water';
/** `<restartAt> <time> <ends of names>`: a restart replaces the pods from before that second, and the named ones in it. */
export const RESTARTING = 'outrider/restarting';
/** The `replicas` of a ReplicaSet while one of them is a spare pod, which a restart has added. */
export const WITH_SPARE = 'outrider/with-spare';
/** JSON list of what happened to this revision. */
export const TIMELINE = 'outrider/timeline';
/** JSON list of the ConfigMaps and Secrets of which this revision has copies. */
export const CONFIG_RECORD = 'outrider/config-record';
/** This ReplicaSet waits for its copies, and is no revision yet. */
export const STAGED = 'outrider/staged';

/** On a Rollout: `versioned` makes the content of its ConfigMaps a part of each revision. */
export const CONFIG = 'outrider/config';
/** On a Rollout: the Secrets that are versioned too, and the ConfigMaps that are not. */
export const CONFIG_SECRETS = 'outrider/config-secrets';
export const CONFIG_EXCLUDE = 'outrider/config-exclude';
/** On a Rollout: JSON of the revision whose copies stand in for the sources, after `rollback` or `undo`. */
export const CONFIG_PIN = 'outrider/config-pin';
/** On a copy of a ConfigMap or Secret: the name of its ReplicaSet. */
export const CONFIG_COPY_FOR = 'outrider/copy-for';

/** On a Rollout: `cookie` keeps each user on one side of a canary. */
export const SESSION_AFFINITY = 'outrider/session-affinity';
/** On a Rollout: JSON of who made the latest request, and why. */
export const SIGNATURE = 'outrider/signature';
/** On a Rollout: JSON of a rollback that the controller has yet to carry out. */
export const ROLLBACK = 'outrider/rollback';
/** On a Rollout, with a copy on its ReplicaSets: JSON of the routing that is in force. */
export const ROUTING = 'outrider/routing';
/** On a Rollout: JSON of the one release that may pass a freeze, with who allowed that and why. */
export const IGNORE_FREEZE = 'outrider/ignore-freeze';
/** On a Rollout: those of a namespace that have the same value release together. */
export const GROUP = 'outrider/group';
/** On a member of a group: the members that must be promoted before it starts. */
export const AFTER = 'outrider/after';
/** On a member of a group: no member starts until all have the same value. */
export const GROUP_VERSION = 'outrider/group-version';
/** A ConfigMap with this label, of any value, is a freeze. */
export const FREEZE_LABEL = 'outrider/freeze';

/** On an AnalysisRun: its owner's `progressDeadlineSeconds`, which is how long a metric may go without data. */
export const DATA_DEADLINE = 'outrider/data-deadline-seconds';
/** On a background AnalysisRun: the time since which the promotion has waited for its evidence. */
export const AWAITED_SINCE = 'outrider/awaited-since';
