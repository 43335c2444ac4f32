// Draws the plan on standard input with pev2, saves a picture, and prints what the page shows.
import { existsSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const installed = (file) => ({ path: join(dirname(fileURLToPath(import.meta.url)), "node_modules", file) });
const browser = await chromium.launch({
  executablePath: process.env.PATH.split(delimiter).map((dir) => join(dir, "chromium")).find(existsSync),
  args: ["--disable-gpu", "--disable-quic"],
});
try {
  const page = await browser.newPage({ viewport: { width: 1100, height: 760 }, offline: true });
  const errors = [];
  page.on("pageerror", (e) => errors.push(e));
  page.on("console", (message) => message.type() === "error" && console.error(message.text()));
  await page.goto(new URL("pev2.html", import.meta.url).href);
  await page.addStyleTag(installed("bootstrap/dist/css/bootstrap.min.css"));
  await page.addStyleTag(installed("pev2/dist/pev2.css"));
  await page.addScriptTag(installed("vue/dist/vue.global.prod.js"));
  await page.addScriptTag(installed("pev2/dist/pev2.umd.js"));
  await page.evaluate((plan) => {
    Vue.createApp({ data: () => ({ plan }) }).component("pev2", pev2.Plan).mount("#app");
  }, readFileSync(0, "utf8"));

  await page.getByRole("button", { name: "duration" }).click({ timeout: 15_000 });
  // pev2 opens with the lowest node cut off.
  await page.mouse.move(660, 60);
  await page.mouse.wheel(0, 70);
  const texts = async (selector) => (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
  const drawn = {
    nodes: await texts(".plan-node h4"),
    durations: (await texts(".plan-node .node-bar-label")).map((text) => text.replace("duration: ", "")),
    summary: (await texts(".plan-stats")).join(" "),
  };
  await page.screenshot({ path: process.argv[2], animations: "disabled" });
  if (errors.length > 0) throw errors[0];
  console.log(JSON.stringify(drawn));
} finally {
  await browser.close();
}
