// What mounts, devices and variables have in common: they name a volume, and a path inside it.
import type { Volume } from '../../../api/types.ts';
import { didYouMean, MOST_GUESSES, showValue } from '../../../validation/suggest.ts';
import type { Checker } from './checker.ts';

export type VolumesByName = ReadonlyMap<string, Volume>;

export const hasParentStep = (path: string): boolean => path.split('/').includes('..');

export function checkVolumeName(name: string | undefined, at: Checker, volumes: VolumesByName): void {
  if (name === undefined || volumes.has(name)) return;
  const guess = at.problems.length < MOST_GUESSES ? didYouMean(name, volumes.keys()) : undefined;
  at.error('UnknownVolume', `there is no volume named ${showValue(name)}`, guess ?? "add it to the pod's `volumes`");
}
