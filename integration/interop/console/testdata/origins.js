const assert = require("node:assert/strict");
const { test } = require("node:test");
const { api, button, consoleURL, listen, newPage, shows } = require("./harness.js");

const cancelPath = async () => `api/v1/operations/${(await api("GET", "operations"))[0].id}/cancel`;

async function assertUntouched() {
  assert.deepEqual(
    (await api("GET", "operations")).map(({ state }) => state),
    ["streaming"],
  );
  assert.equal((await api("GET", "sessions")).length, 1);
}

async function otherSite(t, html) {
  const page = await newPage(t);
  await page.goto(await listen(t, (_, response) => response.writeHead(200, { "Content-Type": "text/html" }).end(html)));
  return page;
}

test("a page of another origin can neither read, call nor frame it", async (t) => {
  const cancel = consoleURL + (await cancelPath());
  const page = await otherSite(
    t,
    `<iframe src="${consoleURL}"></iframe><form method="post" action="${cancel}"><button>Send</button></form>`,
  );
  assert.match(page.frames()[1].url(), /^chrome-error:/);
  const outcomes = await page.evaluate(
    ([base, cancel]) =>
      Promise.allSettled([
        fetch(`${base}api/v1/operations`),
        fetch(`${base}api/v1/sql/open`, {
          method: "POST",
          headers: { "Content-Type": "application/json" },
          body: "{}",
        }),
        fetch(cancel, { method: "POST", mode: "no-cors" }),
      ]).then((all) => all.map(({ status }) => status)),
    [consoleURL, cancel],
  );
  assert.deepEqual(outcomes, ["rejected", "rejected", "rejected"]);
  const [answer] = await Promise.all([
    page.waitForResponse((response) => response.request().isNavigationRequest()),
    button(page, "Send").click(),
  ]);
  assert.equal(answer.status(), 403);
  await assertUntouched();
});

test("a page whose own host name leads to the server is refused", async (t) => {
  const page = await newPage(t);
  assert.equal((await page.goto(consoleURL.replace("127.0.0.1", "rebound.test"))).status(), 403);
  const answers = await page.evaluate(
    (cancel) =>
      Promise.all(
        [fetch("api/v1/operations"), fetch(cancel, { method: "POST" })].map(
          async (answer) => (await (await answer).json()).error,
        ),
      ),
    await cancelPath(),
  );
  assert.deepEqual(answers, Array(2).fill("The server does not answer to this host name; add it to admin.hosts"));
  await assertUntouched();
});

test("a link from another origin opens the console, where the same call works", async (t) => {
  const page = await otherSite(t, `<a href="${consoleURL}#operations">Console</a>`);
  await page.getByRole("link").click();
  await button(page, "Stop").click();
  await shows(page, "tr .badge", "cancelled");
  assert.equal((await api("GET", "operations"))[0].state, "cancelled");
});
