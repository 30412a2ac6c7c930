// An app around the component of docs/react.md.

import { StrictMode, useState } from "react";
import { createRoot } from "react-dom/client";
import { ReplyBox } from "./ReplyBox.jsx";

function Desk() {
  const [messages, setMessages] = useState([{ role: "user", content: "What is my credit balance?" }]);
  const onSend = (content) => setMessages([...messages, { role: "assistant", content }]);
  return (
    <StrictMode>
      <output>{messages.at(-1).content}</output>
      <ReplyBox conversation={{ id: 1, messages, variables: { name: "Ada" } }} onSend={onSend} />
    </StrictMode>
  );
}

createRoot(document.querySelector("main")).render(<Desk />);
