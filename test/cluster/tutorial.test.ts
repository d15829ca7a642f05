// Runs the commands of docs/tutorial.md, on the kind of cluster that the demo leaves up.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { paste } from '../support/doctor.ts';
import { PROJECT_ROOT, scenario } from '../support/index.ts';

const COMMANDS_AND_OUTPUT = /^```sh\n(.*?)^```\n(?:\n```text\n(.*?)\n```)?/gms;

/** Matches output that has these lines in this order, among others. `…` stands for any text within a line. */
function patternOf(shown: string): RegExp {
  const lines = shown.split('\n').map((line) => line.replace(/[^\w\s…]/g, '\\$&').replaceAll('…', '.*'));
  return new RegExp(lines.map((line) => `^ *${line}$`).join('[^]*'), 'm');
}

describe('the tutorial', () => {
  scenario('prints what it shows, and ends with the fixed version stable', async (ns) => {
    const page = readFileSync(join(PROJECT_ROOT, 'docs', 'tutorial.md'), 'utf8');
    for (const [, commands = '', shown] of page.matchAll(COMMANDS_AND_OUTPUT)) {
      const printed = await paste(ns, commands.replace('namespace default', `namespace ${ns.name}`));
      if (shown !== undefined) expect(printed, `${commands}${printed}`).to.match(patternOf(shown));
    }

    const { spec, status } = await ns.rollout();
    expect(spec).to.have.nested.property('template.spec.containers[0].image', 'web:v6');
    expect(status).to.include({ phase: 'Healthy', stableRS: status?.currentPodHash });
  });
});
