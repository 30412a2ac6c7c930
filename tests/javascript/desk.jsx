// An app around the component of docs/embedding.md.

import { StrictMode, useState } from "react";
import { createRoot } from "react-dom/client";
import { ReplyBox } from "./ReplyBox.tsx";

const NAMES = ["Ada", "Bob"];

function Desk() {
  const [id, setId] = useState(0);
  const [threads, setThreads] = useState(NAMES.map(() => [{ role: "user", content: "What is my credit balance?" }]));
  const messages = threads[id];
  const onSend = (content) => setThreads(threads.with(id, [...messages, { role: "assistant", content }]));
  return (
    <StrictMode>
      {NAMES.map((name, place) => <button key={name} onClick={() => setId(place)}>{name}</button>)}
      <output>{messages.at(-1).content}</output>
      <ReplyBox conversation={{ id, messages, variables: { name: NAMES[id] } }} onSend={onSend} />
    </StrictMode>
  );
}

createRoot(document.querySelector("main")).render(<Desk />);
