// Mocha runs tests one by one. A scenario is a mocha test that starts together with the others of its `describe`.
import { WHOLE_JOB_TIMEOUT_MS } from '../../hack/cluster/eventually.ts';
import type { KubernetesMinor } from '../../hack/cluster/toolsets.ts';
import { sharedCluster, type NamespaceOptions, type TestCluster } from './cluster.ts';
import { diagnose } from './diagnosis.ts';
import type { TestNamespace } from './namespace.ts';

export interface ScenarioOptions extends NamespaceOptions {
  /** Which shared cluster. */
  readonly minor?: KubernetesMinor;
  /** Another cluster, such as a private one made in `before`. */
  readonly cluster?: () => TestCluster | Promise<TestCluster>;
}

type Body = (namespace: TestNamespace) => Promise<unknown>;

interface MochaTest {
  readonly parent: { readonly tests: readonly MochaTest[] };
  fullTitle(): string;
}

interface Entry {
  run(): Promise<void>;
  outcome?: Promise<void>;
}

const AT_ONCE = Number(process.env.OUTRIDER_TEST_SCENARIOS ?? 6);
const entries = new WeakMap<MochaTest, Entry>();

function isSelected(test: MochaTest): boolean {
  const { source = '', flags = '', invert = false } = JSON.parse(process.env.OUTRIDER_TEST_GREP ?? '{}');
  return new RegExp(source, flags).test(test.fullTitle()) !== invert;
}

/** Starts this scenario and those that follow it, up to the next plain test, a few at a time. */
function startFrom(first: MochaTest): void {
  const following = first.parent.tests.slice(first.parent.tests.indexOf(first)).filter(isSelected);
  const waiting: (() => void)[] = [];
  let free = AT_ONCE;
  for (const test of following) {
    const entry = entries.get(test);
    if (entry === undefined) break;
    const turn = free-- > 0 ? Promise.resolve() : new Promise<void>((resolve) => waiting.push(resolve));
    entry.outcome = turn.then(() => entry.run()).finally(() => waiting.shift()?.());
    // A failure is reported when mocha gets to its test.
    entry.outcome.catch(() => undefined);
  }
}

function withDiagnosis(error: unknown, diagnosis: string): Error {
  const failure = error instanceof Error ? error : new Error(String(error));
  failure.stack = `${failure.stack}\n${diagnosis}`;
  return failure;
}

async function runScenario(title: string, options: ScenarioOptions, body: Body): Promise<void> {
  const cluster = await (options.cluster?.() ?? sharedCluster(options.minor));
  const namespace = await cluster.namespace({ prefix: title, ...options });
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise((_, reject) => {
    timer = setTimeout(
      () => reject(new Error(`The scenario took more than ${WHOLE_JOB_TIMEOUT_MS / 1000} s`)),
      WHOLE_JOB_TIMEOUT_MS,
    );
  });
  try {
    await Promise.race([body(namespace), timeout]);
  } catch (error) {
    const failure = withDiagnosis(error, await diagnose(namespace));
    await namespace.dispose().catch(() => undefined);
    throw failure;
  } finally {
    clearTimeout(timer);
  }
  await namespace.dispose();
}

/** Like `it`, with a fresh namespace. `before` and `after` hooks work as usual; `beforeEach` and `afterEach` do not. */
export function scenario(title: string, body: Body): void;
export function scenario(title: string, options: ScenarioOptions, body: Body): void;
export function scenario(title: string, ...rest: [Body] | [ScenarioOptions, Body]): void {
  const [options, body] = rest.length === 1 ? [{}, rest[0]] : rest;
  const entry: Entry = { run: () => runScenario(title, options, body) };
  const test = it(title, () => {
    if (entry.outcome === undefined) startFrom(test);
    return entry.outcome;
  }).timeout(0);
  entries.set(test, entry);
}
