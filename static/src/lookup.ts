/** A select whose options the server searches, for lists with thousands of entries. */
import TomSelect from "tom-select/base";

/** Load the options of `select` from the URL in its `data-lookup` attribute as the user types. */
export function setUpLookup(select: HTMLSelectElement): void {
  // Tom Select reassigns the <label> to its search box.
  select.ariaLabel = select.labels[0]?.textContent ?? select.name;
  new TomSelect(select, {
    preload: "focus",
    loadThrottle: 150,
    placeholder: "Type to search",
    maxOptions: 30,
    load(query: string, setOptions: (options?: unknown) => void) {
      fetch(`${select.dataset.lookup}?q=${encodeURIComponent(query)}`)
        .then((response) => response.json())
        .then(
          (body) => setOptions(body.results),
          () => setOptions(),
        );
    },
  });
}
