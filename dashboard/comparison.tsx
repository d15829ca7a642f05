// The share of bad events on each side of a comparison, window by window.
import type { VNode } from 'preact';
import type { MeasurementView } from '../cli/view/analysis-run-view.ts';
import { percentOf } from '../controller/analysis/compare/wording.ts';

const AREA = { left: 46, right: 372, top: 22, bottom: 86 };
const SIDES = ['stable', 'canary'] as const;

interface Props {
  readonly name: string;
  readonly measurements: readonly MeasurementView[];
}

export function ComparisonChart({ name, measurements }: Props): VNode {
  const lines = SIDES.map((side) => ({
    side,
    points: measurements.flatMap(({ window, startedAt }, index) => {
      const { bad = 0, total = 0 } = window?.[side] ?? {};
      const title = `${side}: ${Math.round(bad)} of ${Math.round(total)}, ${startedAt}`;
      return total === 0 ? [] : [{ index, rate: bad / total, title }];
    }),
  }));
  const high = Math.max(0, ...lines.flatMap(({ points }) => points.map(({ rate }) => rate)));
  const x = (index: number): number => AREA.left + ((index + 0.5) / measurements.length) * (AREA.right - AREA.left);
  const y = (rate: number): number => AREA.bottom - (rate / (high || 1)) * (AREA.bottom - AREA.top);
  const spoken = lines.map(({ side, points }) => `${side} ${points.map(({ rate }) => percentOf(rate)).join(', ')}`);
  return (
    <svg class="chart" viewBox="0 0 380 96" role="img" aria-label={`${name}: ${spoken.join('; ')}`}>
      {[...new Set([0, high])].map((rate) => (
        <g key={rate}>
          <line x1={AREA.left} x2={AREA.right} y1={y(rate)} y2={y(rate)} />
          <text x={AREA.left - 6} y={y(rate) + 4}>
            {percentOf(rate)}
          </text>
        </g>
      ))}
      {lines.map(({ side, points }) => {
        const legend = AREA.left + (side === 'canary' ? 0 : 80);
        return (
          <g key={side} class={`side ${side}`}>
            <polyline points={`${legend},8 ${legend + 18},8`} />
            <text x={legend + 23} y="12">
              {side}
            </text>
            <polyline points={points.map(({ index, rate }) => `${x(index)},${y(rate)}`).join(' ')} />
            {points.map(({ index, rate, title }) => (
              <circle key={index} cx={x(index)} cy={y(rate)} r="2.8">
                <title>{title}</title>
              </circle>
            ))}
          </g>
        );
      })}
    </svg>
  );
}
