// What one four-step canary costs the API server.
import { setTimeout as sleep } from 'node:timers/promises';
import { controllerOn, countRequests, type Figures, type Measurement, metricOf } from './measurement.ts';
import { Stage } from './stage.ts';
import { appsOf, HISTORY } from './workload.ts';

export const FOUR_STEPS = [
  { setWeight: 20 },
  { pause: { duration: 1 } },
  { setWeight: 60 },
  { pause: { duration: 1 } },
];
const CANARIES = 5;
const STAGGER_MS = 430;

export const measureCanary: Measurement = (contender) =>
  Stage.use(contender, async (stage) => {
    const apps = appsOf('solo', CANARIES);
    const shape = { replicas: 5, steps: FOUR_STEPS };
    await stage.seed({ apps, shape });
    const controller = controllerOn(stage);

    const meanCost = async (revision: number, behaviour: string): Promise<Figures> => {
      const earlier = controller.requests().length;
      const release = apps.map(async (app, index) => {
        await sleep(index * STAGGER_MS);
        await stage.release(app, revision, { ...shape, behaviour });
      });
      await Promise.all(release);
      await stage.untilQuiet();
      const counts = Object.entries(countRequests(controller.requests().slice(earlier)));
      return Object.fromEntries(counts.map(([name, count]) => [name, count / CANARIES]));
    };
    // The slower the pods, the fewer status writes a controller can fold into one.
    const quick = await meanCost(HISTORY + 1, 'slow1');
    const slow = await meanCost(HISTORY + 2, 'slow5');
    const droppedEvents = await metricOf(controller, 'outrider_events_dropped_total');
    return { ...quick, slowWrites: slow.writes, droppedEvents };
  });
