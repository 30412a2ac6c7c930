// The client under Node, as the one file that an edge serves.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { once } from "node:events";
import { test } from "node:test";
import { Client, RejoinderError } from "./served.js";

const { EDGE: edge, REJOINDER_API_KEY: key } = process.env;
const messages = [{ role: "user", content: "How much is shipping?" }];

test("a refusal has its status and its cause", async () => {
  await assert.rejects(new Client({ edge }).respond({ messages }), { status: 401, message: /REJOINDER_API_KEY/ });
  await assert.rejects(new Client({ edge: `${edge}/`, key }).respond({ messages, top_k: 0 }), { status: 422, message: /top_k/ });
});

test("a call that hangs ends by its time-out or its signal", async (context) => {
  const silent = createServer().listen(0, "127.0.0.1");
  context.after(() => silent.close().closeAllConnections());
  await once(silent, "listening");
  const client = new Client({ edge: `http://127.0.0.1:${silent.address().port}`, timeout: 50 });
  await assert.rejects(client.respond({ messages }), (error) => error instanceof RejoinderError && /50 ms/.test(error.message));

  const cancelling = new AbortController();
  const call = client.feedback({}, { signal: cancelling.signal, timeout: 60_000 });
  cancelling.abort();
  await assert.rejects(call, { name: "AbortError" });
});
