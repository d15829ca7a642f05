// The free-form block under `plugins["argoproj-labs/gatewayAPI"]`.
import { isJsonObject, type JsonObject } from '../../../api/json.ts';
import type { PathSegment } from '../../../api/problem.ts';
import { defineResource } from '../../../api/resources.ts';
import type { LabelSelector } from '../../../api/types.ts';
import type { Fault, Need, RoutedRollout } from '../../core/definition.ts';

export const GATEWAY_PLUGIN = 'argoproj-labs/gatewayAPI';

const ROUTE_KINDS = [
  { key: 'httpRoute', kind: 'HTTPRoute', hasHeaders: true },
  { key: 'grpcRoute', kind: 'GRPCRoute', hasHeaders: true },
  { key: 'tcpRoute', kind: 'TCPRoute', hasHeaders: false },
  { key: 'tlsRoute', kind: 'TLSRoute', hasHeaders: false },
];

export interface RouteChoice extends Need {
  readonly path: readonly PathSegment[];
  /** As `httpRoute`. */
  readonly key: string;
  readonly useHeaderRoutes: boolean;
}

const pathTo = (...rest: PathSegment[]): PathSegment[] => ['plugins', GATEWAY_PLUGIN, ...rest];
const textOf = (value: unknown): string | undefined => (typeof value === 'string' && value !== '' ? value : undefined);

function settingsOf({ routing }: RoutedRollout): JsonObject {
  const settings: unknown = routing.plugins?.[GATEWAY_PLUGIN];
  return isJsonObject(settings) ? settings : {};
}

export function routeChoices(routed: RoutedRollout): RouteChoice[] {
  const settings = settingsOf(routed);
  const namespace = textOf(settings.namespace) ?? routed.namespace;
  return ROUTE_KINDS.flatMap(({ key, kind, hasHeaders }) => {
    const resource = defineResource('gateway.networking.k8s.io/v1', `${key.toLowerCase()}s`, kind);
    const common = { resource, namespace, key };
    const choices: RouteChoice[] = [];
    const [single, list, selector] = [textOf(settings[key]), settings[`${key}s`], settings[`${key}Selector`]];
    if (single) choices.push({ ...common, name: single, path: pathTo(key), useHeaderRoutes: hasHeaders });
    for (const [index, entry] of (Array.isArray(list) ? (list as unknown[]) : []).entries()) {
      if (!isJsonObject(entry) || !textOf(entry.name)) continue;
      const useHeaderRoutes = hasHeaders && entry.useHeaderRoutes === true;
      choices.push({ ...common, name: textOf(entry.name), path: pathTo(`${key}s`, index), useHeaderRoutes });
    }
    if (isSelector(selector)) {
      choices.push({ ...common, selector, path: pathTo(`${key}Selector`), useHeaderRoutes: false });
    }
    return choices;
  });
}

/** The label that marks a route while the canary has weight, unless it is turned off. */
export function inProgressLabel(routed: RoutedRollout): { key: string; value: string } | undefined {
  const { disableInProgressLabel, inProgressLabelKey, inProgressLabelValue } = settingsOf(routed);
  if (disableInProgressLabel === true) return undefined;
  return {
    key: textOf(inProgressLabelKey) ?? 'rollouts.argoproj.io/gatewayapi-canary',
    value: textOf(inProgressLabelValue) ?? 'in-progress',
  };
}

export const waitsForAcceptance = (routed: RoutedRollout): boolean => settingsOf(routed).waitForAcceptance !== false;

const isText = (value: unknown): boolean => typeof value === 'string';
const isSwitch = (value: unknown): boolean => typeof value === 'boolean';
const isListOf = (value: unknown, test: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.every(test);

function isSelector(value: unknown): value is LabelSelector {
  if (!isJsonObject(value)) return false;
  const { matchLabels = {}, matchExpressions = [], ...unknown } = value;
  const isExpression = (term: unknown): boolean =>
    isJsonObject(term) &&
    isText(term.key) &&
    ['In', 'NotIn', 'Exists', 'DoesNotExist'].includes(term.operator as string) &&
    isListOf(term.values ?? [], isText);
  // With a misspelt key the selector would be empty, and so match every route.
  return (
    Object.keys(unknown).length === 0 &&
    isJsonObject(matchLabels) &&
    Object.values(matchLabels).every(isText) &&
    isListOf(matchExpressions, isExpression)
  );
}

function isRouteEntry(entry: unknown): boolean {
  return isJsonObject(entry) && textOf(entry.name) !== undefined && isSwitch(entry.useHeaderRoutes ?? false);
}

type Shape = readonly [test: (value: unknown) => boolean, description: string];

const SHAPES = new Map<string, Shape>([
  ['namespace', [isText, 'a namespace']],
  ['configMap', [isText, 'a name']],
  ['inProgressLabelKey', [isText, 'a label key']],
  ['inProgressLabelValue', [isText, 'a label value in quotes']],
  ['disableInProgressLabel', [isSwitch, 'true or false']],
  ['waitForAcceptance', [isSwitch, 'true or false']],
  ...ROUTE_KINDS.flatMap(({ key, kind }): [string, Shape][] => [
    [key, [isText, `the name of one ${kind}`]],
    [`${key}s`, [(value) => isListOf(value, isRouteEntry), 'a list of {name, useHeaderRoutes}']],
    [`${key}Selector`, [isSelector, 'a label selector, with matchLabels or matchExpressions']],
  ]),
]);

export function checkSettings(routed: RoutedRollout): Fault[] {
  const faults = Object.entries(settingsOf(routed)).flatMap(([key, value]): Fault[] => {
    const shape = SHAPES.get(key);
    if (!shape) {
      const hint = `The settings are ${[...SHAPES.keys()].join(', ')}.`;
      return [{ path: pathTo(key), message: `"${key}" is not a Gateway API setting`, hint, stricterThanArgo: true }];
    }
    if (value === null || shape[0](value)) return [];
    return [{ path: pathTo(key), message: `${JSON.stringify(value).slice(0, 200)} is not ${shape[1]}` }];
  });
  if (routeChoices(routed).length > 0) return faults;
  const hint = 'Name a route with httpRoute, grpcRoute, tcpRoute or tlsRoute, their list forms or their selectors.';
  return [...faults, { path: pathTo(), message: 'No routes configured.', hint }];
}
