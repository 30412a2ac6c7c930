export * from "./edge.js";

export type Value = string | number | boolean;

/** `{ order: { id: 7 } }` fills `{order.id}`. */
export interface Variables {
  [name: string]: Value | null | Variables;
}

/** A message in the OpenAI or Anthropic shape. A tool's result may be any JSON. */
export interface Message {
  role: string;
  content?: unknown;
}

export interface RespondRequest {
  messages: readonly Message[];
  /** The most replies to return: 3 by default. */
  top_k?: number;
  /** Null takes the release's own threshold, and 0 turns it off. */
  min_confidence?: number | null;
  /** Values for placeholders. */
  variables?: Variables;
  /** All that the agent has typed in this turn. One that starts with "/" searches the macros. */
  draft?: string;
  /** A reply passes if its metadata has one of a key's values, or lacks the key. */
  filter?: Record<string, Value | Value[]>;
  /** The ids of replies to leave out. */
  exclude?: string[];
}

export interface Reply {
  /** That of the first stored reply that it adds. */
  id: string;
  /** Those of all the stored replies that it adds, in order. */
  ids: string[];
  /** It starts with the draft. After a search it is the macro alone, which replaces the draft. */
  text: string;
  /** A macro's title, or "". */
  title: string;
  /** The chance that it is right. */
  confidence: number;
  metadata: Record<string, unknown>;
  /** Its placeholders that have no value. */
  missing: string[];
  /** It says that something was done, and no result shows it. */
  claims_action: boolean;
}

export interface Stats {
  fetches: number;
  bytes_fetched: number;
  scored: number;
  clusters: number[];
  cache_hits: number;
  waited: boolean;
}

export interface RespondResponse {
  status: "ok" | "no_match";
  reason: "poor_match" | "silenced" | "illegible" | "automatic" | "needs_look_up" | null;
  topic: "self_harm" | "injury" | "legal" | "threat" | "owner" | null;
  /** The tool that the agent is likely to use next. */
  look_up: { name: string; confidence: number } | null;
  release: string;
  degraded: boolean;
  replies: Reply[];
  stats: Stats;
}

export interface FeedbackRequest {
  shown?: string[];
  sent?: string | null;
  edited?: boolean;
}

export interface CallOptions {
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** In milliseconds. */
  timeout?: number;
}

export class Client {
  /** `edge` may be left out if this module was loaded from one. `timeout` is 5,000 ms by default. */
  constructor(options?: { edge?: string | URL; key?: string; timeout?: number });
  respond(request: RespondRequest, options?: CallOptions): Promise<RespondResponse>;
  feedback(report: FeedbackRequest, options?: CallOptions): Promise<void>;
}

export class RejoinderError extends Error {
  /** The HTTP status, or 0 if no answer came in time. */
  status: number;
  /** How many milliseconds the edge asked us to wait, or 0. */
  retryAfter: number;
}

export interface Conversation extends Pick<RespondRequest, "messages" | "variables" | "filter"> {
  /** Tells one conversation from the next. */
  id?: string | number;
}

export interface Labels {
  list: string;
  offered(count: number): string;
  nothing: string;
  silenced(topic: string): string;
  lookUp(tool: string): string;
  claimsAction: string;
  noMacro: string;
  hint: string;
  unfilled: string;
  next: string;
  braces: string;
  keep: string;
  loading: string;
  failed: string;
  unreachable(origin: string): string;
}

export class RejoinderSuggestions extends HTMLElement {
  conversation: Conversation | null;
  /** The reply box, in place of the `for` attribute. */
  box?: HTMLElement | null;
  /** In place of the attributes that name an edge or a server. */
  client?: Pick<Client, "respond" | "feedback">;
  /** The element's own few words, in your language. */
  labels?: Partial<Labels>;
  /** Something to show under each suggestion. */
  details?: (reply: Reply) => HTMLElement | null | undefined;
  /** The names of the blanks that the box still has. */
  readonly unfilled: string[];
  /** Inserts the suggestion in that place, counting from 0, if there is one. */
  choose(place: number): Promise<void>;
  /** Takes the braces that the box now has for text, and not for blanks. */
  keepBraces(): void;
  /** Reads the box, and asks the edge again. */
  refresh(): Promise<void>;
  /** Reports that the agent has sent this text, which by default is the box's. */
  sent(text?: string): void;
}

/** What the element takes in JSX. React keeps `key` for itself, so a server's key goes in `app-key`. */
export interface SuggestionsProps
  extends Partial<Pick<RejoinderSuggestions, "conversation" | "box" | "client" | "labels" | "details">> {
  for?: string;
  edge?: string;
  server?: string;
  files?: string;
  "app-key"?: string;
  paused?: boolean;
  "show-errors"?: boolean;
  "onrejoinder-insert"?: (event: HTMLElementEventMap["rejoinder-insert"]) => void;
  "onrejoinder-unfilled"?: (event: HTMLElementEventMap["rejoinder-unfilled"]) => void;
  "onrejoinder-error"?: (event: HTMLElementEventMap["rejoinder-error"]) => void;
  // These are spelt out so that the package needs none of React's types.
  key?: string | number | bigint | null;
  ref?: { current: RejoinderSuggestions | null } | ((element: RejoinderSuggestions | null) => void) | null;
  id?: string;
  className?: string;
  style?: object;
  hidden?: boolean;
}

// @ts-ignore: a project may have React without its types.
declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "rejoinder-suggestions": SuggestionsProps;
    }
  }
}

declare global {
  interface HTMLElementTagNameMap {
    "rejoinder-suggestions": RejoinderSuggestions;
  }
  interface HTMLElementEventMap {
    "rejoinder-insert": CustomEvent<Reply>;
    "rejoinder-unfilled": CustomEvent<string[]>;
    "rejoinder-error": CustomEvent<RejoinderError>;
  }
}
