// Draws the pictures that the JSON file in the first argument lists: see picture in ../pictures.go.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';

const screen = { width: 1440, height: 1000 };
const readJSON = (path) => JSON.parse(readFileSync(path, 'utf8'));

async function serveViewer() {
  const { outputFiles } = await build({
    absWorkingDir: import.meta.dirname,
    entryPoints: ['viewer.jsx'],
    bundle: true,
    write: false,
    outdir: 'out',
    jsx: 'automatic',
    // A package that is loaded both as a module and as CommonJS would have each React context twice.
    mainFields: ['browser', 'module', 'main'],
    loader: { '.css': 'empty' },
    define: { 'process.env.NODE_ENV': '"production"', global: 'window' },
    logLevel: 'error',
  });
  const server = createServer((request, response) => {
    const isScript = request.url === '/viewer.js';
    response.setHeader('Content-Type', `${isScript ? 'text/javascript' : 'text/html'}; charset=utf-8`);
    response.end(isScript ? outputFiles[0].contents : '<!doctype html><div id="root"></div><script src="/viewer.js"></script>');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

// Panels load in waves: plugins, variables, queries. So it takes a quiet second.
async function settle(page) {
  await page.waitForSelector('[data-testid=panel]').catch(async () => {
    throw new Error(`no panel appeared: ${await page.pageErrors()} ${await page.innerText('body')}`);
  });
  for (let quiet = 0; quiet < 4; ) {
    await page.waitForTimeout(250);
    quiet = (await page.evaluate(() => window.isLoading())) ? 0 : quiet + 1;
  }
}

async function draw(page, origin, picture) {
  const dashboard = readJSON(picture.dashboard);
  const folded = dashboard.spec.layouts.map((layout) => layout.spec.display?.collapse).filter(Boolean);
  if (picture.unfold) {
    folded.forEach((collapse) => (collapse.open = true));
  }
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  await page.addInitScript((shown) => (window.shown = shown), { dashboard, prometheusURL: picture.prometheus });
  await page.goto(`${origin}/?${picture.query}`);
  await settle(page);
  if (picture.unfold) {
    // Perses loads only the panels that are in view.
    await page.setViewportSize({ ...screen, height: await page.evaluate(() => document.body.scrollHeight) });
    await settle(page);
  }
  await page.screenshot({ path: picture.file });

  problems.push(...(await page.evaluate(() => window.failures())));
  const shows = (text) => page.getByText(text, { exact: true }).count();
  for (const text of picture.shows ?? []) {
    if (!(await shows(text))) problems.push(`it does not show "${text}"`);
  }
  for (const text of picture.lacks ?? []) {
    if (await shows(text)) problems.push(`it shows "${text}"`);
  }
  return problems;
}

const server = await serveViewer();
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'],
});
try {
  for (const picture of readJSON(process.argv[2])) {
    const page = await browser.newPage({ viewport: screen, timezoneId: 'UTC' });
    const problems = await draw(page, `http://127.0.0.1:${server.address().port}`, picture);
    console.log(picture.file, problems.join('; '));
    process.exitCode ||= problems.length > 0 ? 1 : 0;
    await page.close();
  }
} finally {
  await browser.close();
  server.close();
}
