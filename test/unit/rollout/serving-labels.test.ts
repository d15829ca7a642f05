// Which pods a Service selects, and what they are called.
import { expect } from 'chai';
import { serviceNameOf } from '../../../controller/experiment/objects.ts';
import { canaryName } from '../../../controller/traffic/core/objects.ts';
import { dnsSubdomainFault } from '../../../controller/validation/names.ts';
import { podsOf } from '../../sim/world/pods.ts';
import { SMI } from '../../support/router-fixtures.ts';
import { Release } from './release.ts';

describe('activeMetadata', () => {
  const blueGreen = {
    activeService: 'active',
    activeMetadata: { labels: { role: 'active' } },
    previewMetadata: { labels: { role: 'preview' } },
    postPromotionAnalysis: { templates: [{ templateName: 'check' }] },
  };
  const rolesOf = (web, tag) => [...new Set(podsOf(web.api, web.hash(tag)).map((pod) => pod.metadata.labels.role))];
  const switched = async (web) => {
    web.verdict = 'Running';
    await web.push('v2');
    expect(web.status).to.include({ stableRS: web.hash('v1') });
    expect(web.status.blueGreen.activeSelector).to.equal(web.hash('v2'));
    return web;
  };

  it('is on the new pods while their post-promotion analysis runs, and leaves them on an abort', async () => {
    const web = await switched(await Release.of({ blueGreen }));
    expect(rolesOf(web, 'v2')).to.deep.equal(['active']);
    await web.after({ status: { abort: true } });
    expect([rolesOf(web, 'v1'), rolesOf(web, 'v2')]).to.deep.equal([['active'], ['preview']]);
  });

  it('waits for the promotion under compat', async () => {
    const web = await switched(await Release.underArgo({ blueGreen }));
    expect(rolesOf(web, 'v2')).to.deep.equal(['preview']);
    expect(web.notices.at(-1)).to.match(/^WouldHold: .*activeMetadata/);
  });
});

describe('an Experiment step', () => {
  const warns = async (template, router) => {
    const experiment = { templates: [{ name: 'trial', specRef: 'canary', ...template }] };
    const web = await Release.of({ router, canary: { steps: [{ experiment }] } });
    return web.notices.some((it) => it.startsWith('ExperimentJoinsService: spec.strategy.canary.steps[0].experiment'));
  };

  it("is said to join the users' Service, unless a router or a label keeps it out", async () => {
    expect(await warns({})).to.equal(true);
    expect(await warns({ metadata: { labels: { extra: 'yes' } } })).to.equal(true);
    expect(await warns({ metadata: { labels: { app: 'trial' } } })).to.equal(false);
    expect(await warns({}, SMI)).to.equal(false);
  });
});

describe('a derived name', () => {
  const serviceName = (rollout, name = 'trial') =>
    serviceNameOf({ metadata: { name: `${rollout}-5d8f-2-0` } }, { name });

  it('stays as it is if it is valid', () => {
    expect(serviceName('w'.repeat(48))).to.equal(`${'w'.repeat(48)}-5d8f-2-0-trial`);
    expect(canaryName('w'.repeat(250))).to.equal(`${'w'.repeat(246)}-canary`);
  });

  it("is valid for an Experiment's Service, and differs for each Rollout and template", () => {
    const rollouts = ['w'.repeat(49), 'w'.repeat(242), 'shop.example.com', 'shop.example-com', '2048'];
    const names = rollouts.flatMap((rollout) => [serviceName(rollout), serviceName(rollout, 'other')]);
    for (const name of names) expect(name).to.match(/^[a-z][-a-z0-9]{0,61}[a-z0-9]$/);
    expect(new Set(names).size).to.equal(names.length);
  });

  it('is valid for a canary route when it is cut at a dot', () => {
    expect(dnsSubdomainFault(canaryName(`${'w'.repeat(245)}.example`))).to.equal(undefined);
  });
});
