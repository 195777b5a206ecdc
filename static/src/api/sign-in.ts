/** The dialog that renews an expired session without leaving the page. The page must include `#sign-in-again`. */
import { queryElement, queryElements } from "../dom.ts";
import { getCsrfToken } from "./client.ts";

let pendingSignIn: Promise<void> | undefined;

/** Post the credentials in `form`, and return whether the server accepted them. */
async function submitCredentials(form: HTMLFormElement): Promise<boolean> {
  try {
    await fetch(form.action); // Sets a current CSRF cookie.
    const response = await fetch(form.action, {
      method: "POST",
      body: new FormData(form),
      headers: { "X-CSRFToken": getCsrfToken() },
      redirect: "manual",
    });
    return response.type === "opaqueredirect";
  } catch {
    return false;
  }
}

/** Open the dialog, and resolve when the user has signed in. Concurrent callers share one dialog. */
export function promptSignIn(): Promise<void> {
  const dialog = queryElement<HTMLDialogElement>("#sign-in-again");
  const form = queryElement<HTMLFormElement>("form", dialog);
  dialog.oncancel = (event) => event.preventDefault();
  pendingSignIn ??= new Promise<void>((resolve) => {
    dialog.showModal();
    form.onsubmit = async (event) => {
      event.preventDefault();
      const isAccepted = await submitCredentials(form);
      queryElement("[role=alert]", form).hidden = isAccepted;
      if (!isAccepted) return;
      for (const input of queryElements<HTMLInputElement>("[name=csrfmiddlewaretoken]")) input.value = getCsrfToken();
      form.reset();
      dialog.close();
      pendingSignIn = undefined;
      resolve();
    };
  });
  return pendingSignIn;
}
