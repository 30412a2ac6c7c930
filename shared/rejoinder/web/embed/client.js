// The edge's two calls for apps.

// A page that loads this from an edge need not name that edge again.
const OWN_EDGE = import.meta.url?.match(/^(https?:.*)\/embed\/rejoinder\.js(\?.*)?$/)?.[1];

export class RejoinderError extends Error {
  name = "RejoinderError";

  /** `status` is 0 if no answer came. `retryAfter` is in milliseconds. */
  constructor(message, { status = 0, retryAfter = 0, cause } = {}) {
    super(message, { cause });
    Object.assign(this, { status, retryAfter });
  }
}

export class Client {
  #edge;
  #headers = { "Content-Type": "application/json" };
  #timeout;

  constructor({ edge = OWN_EDGE, key, timeout = 5000 } = {}) {
    if (!edge) throw new TypeError("Rejoinder needs the address of an edge.");
    this.#edge = String(edge).replace(/\/+$/, "");
    this.#timeout = timeout;
    // A header holds bytes, and the edge compares those of UTF-8.
    if (key) this.#headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
  }

  respond(request, options) {
    return this.#post("respond", request, options);
  }

  /** It is delivered even if the page closes meanwhile. */
  async feedback(report, options) {
    await this.#post("feedback", report, options, true);
  }

  async #post(path, content, { signal, timeout = this.#timeout } = {}, keepalive = false) {
    const body = JSON.stringify(content);
    const limit = AbortSignal.timeout(timeout);
    const options = { method: "POST", headers: this.#headers, body, keepalive };
    let response;
    try {
      response = await fetch(`${this.#edge}/${path}`, { ...options, signal: AbortSignal.any([limit, signal ?? limit]) });
      if (response.ok) return await response.json();
    } catch (cause) {
      signal?.throwIfAborted();
      const message = limit.aborted ? `The edge did not answer within ${timeout} ms.` : "Cannot reach the edge.";
      throw new RejoinderError(message, { cause });
    }
    throw await refusalIn(response);
  }
}

async function refusalIn(response) {
  const { status, headers } = response;
  const { detail } = await response.json().catch(() => null) ?? {}; // a proxy's error page is not JSON
  const cause = Array.isArray(detail) ? detail.map(({ loc, msg }) => `${loc.join(".")}: ${msg}`).join("; ") : detail;
  const retryAfter = 1000 * Number(headers.get("Retry-After")) || 0;
  return new RejoinderError(`The edge answered ${status}${cause ? `: ${cause}` : "."}`, { status, retryAfter });
}
