// What every part of the page shares. Text only ever enters it as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

export function showError(message) {
  const banner = Object.assign(byId("error"), { textContent: message, hidden: !message });
  banner.onclick = () => showError("");
}

// A GET, or a POST of a file or an object. A refusal is thrown, with the server's message.
export async function request(path, body) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`api/${path}`, body ? { method: "POST", body: sent } : {}).catch(() => {
    throw new Error("The explorer does not answer. Is it still running in the terminal?");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? "That failed. The terminal has the details.");
}

export const ask = async (path, body) => (await request(path, body)).json();
