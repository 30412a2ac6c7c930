// Compiles only while the package's types agree with the edge's OpenAPI schema.

import type { FeedbackRequest, Reply, RespondRequest, RespondResponse, Stats } from "rejoinder";
import type { Schemas } from "./schema.js";

type Holds<Claim extends true> = Claim;
type Fits<Given, Wanted> = [Given] extends [Wanted] ? true : false;
type SameKeys<A, B> = Fits<keyof A | keyof B, keyof A & keyof B>;
/** The edge sends every field, also those that have a default. */
type Sent<Name extends keyof Schemas> = Required<Schemas[Name]>;

// The edge takes ever more shapes of message, which the package does not spell out.
type Plain = { role: "user"; content: string }[];

export type Claims = [
  Holds<SameKeys<RespondRequest, Schemas["RespondRequest"]>>,
  Holds<Fits<Omit<RespondRequest, "messages">, Omit<Schemas["RespondRequest"], "messages">>>,
  Holds<Fits<Plain, RespondRequest["messages"] & Schemas["RespondRequest"]["messages"]>>,
  Holds<SameKeys<FeedbackRequest, Schemas["FeedbackRequest"]>>,
  Holds<Fits<FeedbackRequest, Schemas["FeedbackRequest"]>>,
  Holds<SameKeys<RespondResponse, Schemas["RespondResponse"]>>,
  Holds<Fits<Omit<Sent<"RespondResponse">, "replies">, Omit<RespondResponse, "replies">>>,
  Holds<SameKeys<Reply, Schemas["Reply"]>>,
  Holds<Fits<Sent<"Reply">, Reply>>,
  Holds<SameKeys<Stats, Schemas["Stats"]>>,
];
