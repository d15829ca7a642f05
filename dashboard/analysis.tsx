// An analysis run, with each metric's values drawn against the limits in its conditions.
import type { VNode } from 'preact';
import type { RunDetail } from '../cli/view/rollout-detail.ts';
import { axisOf } from './axis.ts';
import { ComparisonChart } from './comparison.tsx';
import { Badge, toneOfPhase } from './status.tsx';

type Metric = RunDetail['metrics'][number];

const AREA = { right: 372, top: 10, bottom: 86 };
const DIGIT_WIDTH = 6.5;

function Chart({ metric: { name, values, limits, measurements } }: { metric: Metric }): VNode {
  const { low, high, label } = axisOf(values.flat(), limits);
  const left = 12 + DIGIT_WIDTH * Math.max(...[low, high, ...limits].map((mark) => label(mark).length));
  const x = (index: number): number => left + ((index + 0.5) / values.length) * (AREA.right - left);
  const y = (value: number): number => AREA.bottom - ((value - low) / (high - low || 1)) * (AREA.bottom - AREA.top);
  const ends = [...new Set([low, high])].filter((end) => limits.every((limit) => Math.abs(y(limit) - y(end)) > 11));
  const rule = (value: number, kind: string): VNode => (
    <g key={value} class={kind}>
      <line x1={left} x2={AREA.right} y1={y(value)} y2={y(value)} />
      <text x={left - 6} y={y(value) + 4}>
        {label(value)}
      </text>
    </g>
  );
  return (
    <svg
      class="chart"
      viewBox="0 0 380 96"
      role="img"
      aria-label={`${name}: ${values.flat().join(', ')}; limit ${limits.join(', ') || 'not drawn'}`}
    >
      {ends.map((end) => rule(end, 'axis'))}
      {limits.map((limit) => rule(limit, 'limit'))}
      <polyline
        points={values.flatMap(([first], index) => (first === undefined ? [] : `${x(index)},${y(first)}`)).join(' ')}
      />
      {measurements.flatMap(({ status, startedAt }, index) =>
        values[index]?.map((value) => (
          <circle class={toneOfPhase(status)} cx={x(index)} cy={y(value)} r="3.5">
            <title>{`${value}, ${status}, ${startedAt}`}</title>
          </circle>
        )),
      )}
    </svg>
  );
}

function MetricFigure({ metric }: { metric: Metric }): VNode {
  const { name, status, successCondition, failureCondition, measurements, counts, dryRun } = metric;
  const latest = measurements.at(-1);
  return (
    <figure>
      <figcaption>
        <strong>
          {name}
          {dryRun && ' (dry run)'}
        </strong>
        <code class={toneOfPhase(status)}>{latest?.value ?? status}</code>
      </figcaption>
      {successCondition && (
        <small>
          Passes if <code>{successCondition}</code>
        </small>
      )}
      {failureCondition && (
        <small>
          Fails if <code>{failureCondition}</code>
        </small>
      )}
      {metric.values.some((numbers) => numbers.length > 0) && <Chart metric={metric} />}
      {measurements.some((it) => it.window) && <ComparisonChart name={name} measurements={measurements} />}
      <small>
        {Object.entries(counts)
          .filter(([, count]) => count > 0)
          .map(([outcome, count]) => `${count} ${outcome}`)
          .join(' · ')}
      </small>
      <small>{latest?.message}</small>
    </figure>
  );
}

export function Run({ run, open }: { run: RunDetail; open: boolean }): VNode {
  return (
    <details open={open}>
      <summary>
        Analysis <code>{run.name}</code> <Badge tone={toneOfPhase(run.status)}>{run.status}</Badge>
      </summary>
      {run.message && <p class="muted">{run.message}</p>}
      <div class="metrics">
        {run.metrics.map((metric) => (
          <MetricFigure key={metric.name} metric={metric} />
        ))}
      </div>
    </details>
  );
}
