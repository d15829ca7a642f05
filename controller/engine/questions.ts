import type { Answer, Question } from '../api/plan.ts';
import { ApiError } from '../kube/client-interface.ts';
import { backoff, type Clock } from '../kube/clock.ts';
import { messageOf } from '../kube/errors.ts';
import { DebouncedMessage } from './debounced-message.ts';

interface QuestionOptions {
  readonly clock: Clock;
  /** The signal fires when no plan lists the question any more. */
  readonly ask: (question: Question, signal: AbortSignal) => Promise<unknown>;
  readonly onAnswer: (question: Question, answer: Answer, failures: number) => void;
}

interface Asking {
  question: Question;
  readonly abort: AbortController;
  failures: number;
  wording?: DebouncedMessage;
  /** Set while we wait to ask again. */
  cancelTimer?: () => void;
  inFlight: boolean;
}

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 10_000;

/** Runs one object's questions (see `Question`) in the background, and keeps their answers. */
export class Questions {
  readonly answers = new Map<string, Answer>();
  private readonly asking = new Map<string, Asking>();

  constructor(private readonly options: QuestionOptions) {}

  /** Starts the questions that are new, and cancels and forgets those that are no longer listed. */
  keep(questions: readonly Question[]): void {
    const listed = new Map(questions.map((question) => [question.key, question]));
    for (const [key, asking] of this.asking) {
      if (listed.has(key)) continue;
      if (asking.inFlight) asking.abort.abort();
      asking.cancelTimer?.();
      this.asking.delete(key);
      this.answers.delete(key);
    }
    for (const [key, question] of listed) {
      const known = this.asking.get(key);
      if (known === undefined) {
        const asking = { question, abort: new AbortController(), failures: 0, inFlight: false };
        this.asking.set(key, asking);
        void this.ask(asking);
        continue;
      }
      const rescheduled = known.question.refreshMs !== question.refreshMs;
      known.question = question;
      if (rescheduled && !known.inFlight) this.schedule(known);
    }
  }

  private async ask(asking: Asking): Promise<void> {
    const { clock, ask, onAnswer } = this.options;
    let answer: Answer;
    asking.inFlight = true;
    try {
      const value = await ask(asking.question, asking.abort.signal);
      answer = { ok: true, at: clock.now(), value };
    } catch (error) {
      answer = {
        ok: false,
        at: clock.now(),
        code: error instanceof ApiError ? error.code : undefined,
        message: messageOf(error),
      };
    }
    if (asking.abort.signal.aborted) return;
    asking.inFlight = false;
    asking.failures = answer.ok ? 0 : asking.failures + 1;
    if (answer.ok) asking.wording = undefined;
    const told = answer.ok
      ? answer
      : { ...answer, message: (asking.wording ??= new DebouncedMessage()).next(answer.code, answer.message) };
    this.answers.set(asking.question.key, told);
    this.schedule(asking);
    onAnswer(asking.question, answer, asking.failures);
  }

  private schedule(asking: Asking): void {
    const { clock } = this.options;
    const { failures, question } = asking;
    const wait = failures > 0 ? backoff(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS) : question.refreshMs;
    const age = clock.now() - (this.answers.get(question.key)?.at ?? 0);
    asking.cancelTimer?.();
    asking.cancelTimer = wait === undefined ? undefined : clock.after(wait - age, () => void this.ask(asking));
  }
}
