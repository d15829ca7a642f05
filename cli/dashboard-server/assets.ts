// The page's files. hack/build.ts puts the script and the stylesheet into the program.
import type { Context } from './context.ts';
import { HttpError } from './http.ts';

declare const PAGE_SCRIPT: string | undefined;
declare const PAGE_STYLE: string;

const ICON =
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#4f46e5"/>' +
  '<path d="M8 10l6 6-6 6M17 10l6 6-6 6" fill="none" stroke="#fff" stroke-width="3" stroke-linecap="round" stroke-linejoin="round"/></svg>';

const shell = ({ root, login }: Context): string => `<!doctype html>
<html lang="en" data-root="${root}" data-login="${login.kind}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Outrider</title>
<link rel="icon" href="${root}/icon.svg">
<link rel="stylesheet" href="${root}/page.css">
<script defer src="${root}/page.js"></script>
<body><noscript>The dashboard needs JavaScript.</noscript><div id="app"></div></body>
</html>
`;

/** These files hold no cluster data, so they are served without a token. */
export function assetAt(context: Context, path: string): readonly [type: string, body: string] {
  if (typeof PAGE_SCRIPT === 'undefined')
    throw new HttpError(500, 'the page is only in the built program: npm run build');
  if (path === 'page.js') return ['text/javascript', PAGE_SCRIPT];
  if (path === 'page.css') return ['text/css', PAGE_STYLE];
  if (path === 'icon.svg') return ['image/svg+xml', ICON];
  if (/^(rollout\/[^/]+\/[^/]+\/?)?$/.test(path)) return ['text/html', shell(context)];
  throw new HttpError(404, `there is no such page; the dashboard is at ${context.root}/`);
}
