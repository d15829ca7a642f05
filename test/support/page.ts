// The dashboard's page in Chromium.
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { launchChromium } from '../../hack/cluster/browser.ts';
import type { TestNamespace } from './namespace.ts';

export const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });
export const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
export const sees = (within: Page | Locator, text: string | RegExp) => within.getByText(text).first().waitFor();

export async function confirm(page: Page, name: string, within: Page | Locator = page, reason = ''): Promise<void> {
  await button(within, name).click();
  if (reason) await page.getByLabel('Reason').fill(reason);
  await button(page.getByRole('dialog'), name).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

export async function enterToken(page: Page, token: string): Promise<void> {
  await page.getByLabel('Token').fill(token);
  await button(page, 'Open').click();
}

/** Call it in a `describe`. Each page that it opens has a storage of its own, and closes with its test. */
export function useChromium() {
  let browser: Browser;
  before(async () => (browser = await launchChromium()));
  after(() => browser.close());
  return async (ns: TestNamespace, address: string, options?: BrowserContextOptions): Promise<Page> => {
    const page = await browser.newPage(options);
    page.setDefaultTimeout(90_000);
    ns.defer(() => page.close());
    await page.goto(address);
    return page;
  };
}
