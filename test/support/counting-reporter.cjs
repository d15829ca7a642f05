// Mocha's spec reporter, which also adds its counts and its failures to the files that CI ends with.
const { appendFileSync } = require('node:fs');
const { reporters } = require('mocha');

const MESSAGE_LINES = 6;
const LINE_LENGTH = 240;

/** Short enough for the end of a log, which may be all that is kept of it. */
function summarise(test, error) {
  const message = String(error.message).split('\n').slice(0, MESSAGE_LINES);
  const place = /^ +at .*?([^\s(]+\.test\.ts:\d+)/m.exec(error.stack)?.[1];
  const details = [...message, ...(place ? [`at ${place}`] : [])].map((line) => `    ${line.slice(0, LINE_LENGTH)}`);
  return [`  ${test.fullTitle()}`, ...details, ''].join('\n');
}

module.exports = class CountingReporter extends reporters.Spec {
  constructor(runner, options) {
    super(runner, options);
    const { OUTRIDER_TEST_COUNTS: counts, OUTRIDER_TEST_FAILURES: failures } = process.env;
    runner.on('fail', (test, error) => {
      if (failures) appendFileSync(failures, summarise(test, error));
    });
    runner.once('end', () => {
      if (counts) appendFileSync(counts, `${this.stats.passes} ${this.stats.failures + this.stats.pending}\n`);
    });
  }
};
