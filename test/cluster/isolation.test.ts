import { expect } from 'chai';
import type { AnalysisRun } from '../../controller/api/types.ts';
import { COSTLY_OBJECTS, startCostlyService } from '../../hack/bench/controller/costly-objects.ts';
import { ANALYSIS_RUNS, scenario, type TestNamespace } from '../support/index.ts';
import { analysisRun, MetricService } from '../support/metric-service.ts';

const ended = async (ns: TestNamespace, name: string) =>
  (await ns.waitFor<AnalysisRun>(ANALYSIS_RUNS, name, (run: AnalysisRun) => run.status?.completedAt)).status;

describe('budgets', () => {
  scenario('large replies and costly conditions are judged beside replies that stall', async (ns) => {
    const [service, costly] = await Promise.all([MetricService.start(ns), startCostlyService()]);
    ns.defer(() => costly.close());
    await ns.apply(...COSTLY_OBJECTS.replies(ns.name, costly.url));
    await ns.waitForEvent('OverBudget', /Large replies wait/);

    service.answer('large', (response) => response.end(`${' '.repeat(2 * 2 ** 20)}0`));
    service.answer('long', 1);
    const successCondition = 'all(1..100, all(1..400, # > 0)) && result == 0';
    await ns.apply(
      analysisRun('large', { metrics: [service.metric('large')] }),
      analysisRun('long', { metrics: [service.metric('long', { successCondition, failureCondition: '' })] }),
    );
    expect([(await ended(ns, 'large'))?.phase, (await ended(ns, 'long'))?.phase]).to.deep.equal([
      'Successful',
      'Failed',
    ]);
    const { status } = await ns.get<AnalysisRun>(ANALYSIS_RUNS, 'costly');
    expect(status).to.include({ phase: 'Running' }).and.not.to.have.property('metricResults');
    expect(status?.message).to.include('waiting for the controller');
  });

  scenario('a metric calls only the --allowed-addresses', { controller: false }, async (ns) => {
    const service = await MetricService.start(ns);
    await ns.startController({ args: ['--controllers=analysis', '--allowed-addresses=localhost'] });
    for (const path of ['listed', 'other']) service.answer(path, 0);
    const url = service.url('listed').replace('127.0.0.1', 'localhost');
    await ns.apply(
      analysisRun('listed', { metrics: [service.metric('listed', {}, { url })] }),
      analysisRun('other', { metrics: [service.metric('other', { consecutiveErrorLimit: 0 })] }),
    );
    expect((await ended(ns, 'listed'))?.phase).to.equal('Successful');
    expect((await ended(ns, 'other'))?.message).to.include(
      "127.0.0.1 is not among the controller's --allowed-addresses",
    );
    expect(service.count('other')).to.equal(0);
  });
});
