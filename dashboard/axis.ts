// The vertical axis of a metric's chart.

export interface Axis {
  readonly low: number;
  readonly high: number;
  readonly label: (value: number) => string;
}

/** It spans the values and the limits, and not zero: 0.99994 and 0.99996 may be a failure and a pass. */
export function axisOf(values: readonly number[], limits: readonly number[]): Axis {
  const all = [...values, ...limits];
  const [low, high] = [all.reduce((a, b) => Math.min(a, b)), all.reduce((a, b) => Math.max(a, b))];
  const marks = new Set([low, high, ...limits]);
  const rounded = (value: number, digits: number): number => Number(value.toPrecision(digits));
  // Enough digits to tell the marks apart, and to write each limit as its condition does.
  const suffices = (digits: number): boolean =>
    limits.every((limit) => rounded(limit, digits) === limit) &&
    new Set([...marks].map((mark) => rounded(mark, digits))).size === marks.size;
  let digits = 4;
  while (digits < 17 && !suffices(digits)) digits++;
  const label = (value: number): string => String(rounded(value, digits));
  return { low, high, label };
}
