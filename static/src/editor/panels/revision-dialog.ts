/** The dialog that lists an annotation's saved revisions and restores one. */
import { requestWithRetry } from "../../api/retry.ts";
import type { Revision, RevisionPage } from "../../api/types.ts";
import { createElement, queryElement } from "../../dom.ts";
import type { EditorContext } from "../context.ts";

function createRevisionRow(revision: Revision, canRestore: boolean, onRestore: () => void): HTMLElement {
  const title = revision.number ? `${revision.number}. ${revision.summary}` : (revision.summary ?? "");
  const byline = `${revision.user ?? "Command line"} · ${new Date(revision.at).toLocaleString("en-GB")}`;
  return createElement(
    "li",
    { className: "list-group-item d-flex align-items-center gap-2 py-2" },
    createElement(
      "div",
      { className: "me-auto" },
      title,
      createElement("div", { className: "small text-secondary" }, byline),
    ),
    createElement("button", { className: "btn btn-sm", disabled: !canRestore, onclick: onRestore }, "Restore"),
  );
}

/** Open the dialog with the newest revisions of the open annotation. */
export async function showRevisionDialog(
  context: EditorContext,
  restoreRevision: (revisionId: number) => void,
): Promise<void> {
  const dialog = queryElement<HTMLDialogElement>("#history");
  const list = queryElement("ul", dialog);
  const olderButton = queryElement("#older", dialog);

  /** Return the rows of the page at `url`, and point the "older" button at the next page. */
  async function loadRows(url: string): Promise<HTMLElement[]> {
    const page = await requestWithRetry<RevisionPage>(url);
    olderButton.hidden = !page.next;
    olderButton.onclick = async () => {
      // Behind a proxy, the absolute URL may have a different origin.
      const { pathname, search } = new URL(page.next!);
      list.append(...(await loadRows(pathname + search)));
    };
    return page.results.map((revision) =>
      createRevisionRow(revision, context.isEditable, () => {
        dialog.close();
        restoreRevision(revision.id);
      }),
    );
  }

  const rows = await loadRows(`${context.annotationsUrl}${context.annotation.id}/history/`);
  if (!rows.length)
    rows.push(createElement("li", { className: "list-group-item text-secondary" }, "Nothing has been saved yet."));
  list.replaceChildren(...rows);
  if (!dialog.open) dialog.showModal();
}
