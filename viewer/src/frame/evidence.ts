// Links the report's findings and rows to the views that show their evidence. The report marks
// them with data-kind, data-path and data-ranks (src/report/html_lead.c and html_table.c).
import { hashOf, type Place } from "../model/place";
import type { Run } from "../model/run";
import { viewsOf } from "../parts/link";

/** Where else a kind of finding shows. These look at all ranks, since they compare them. */
const VIEWS_OF_KINDS: [RegExp, Place][] = [
  [/imbalance|serial|oversubscription|lock/, { view: "cube" }],
  [/imbalance|wait|hang/, { view: "timeline" }],
  [/messages/, { view: "matrix" }],
  [/memory_growth|out_of_memory|allocation_churn/, { view: "heap" }],
];

/** Undefined if the run has no such view. */
function linkTo(run: Run, place: Place): HTMLAnchorElement | undefined {
  const view = viewsOf(run).find(({ key }) => key === place.view);
  if (!view) return undefined;
  const link = document.createElement("a");
  return Object.assign(link, { href: hashOf(place), text: view.title, className: "link" });
}

function linkToCode(run: Run, place: Place): HTMLAnchorElement | undefined {
  const hasLine = run.data.paths.linePath[run.pathOf(place.path)] > 0;
  const source = hasLine ? linkTo(run, { view: "source", ...place }) : undefined;
  return source ?? linkTo(run, { view: "flame", ...place });
}

function linkFinding(run: Run, finding: HTMLElement): void {
  const { kind = "", path, ranks } = finding.dataset;
  const metric = kind === "allocation_churn" ? "allocations" : undefined;
  const links = [
    path && linkToCode(run, { path, metric }),
    ...VIEWS_OF_KINDS.filter(([kinds]) => kinds.test(kind)).map(([, place]) =>
      linkTo(run, { ...place, path, metric }),
    ),
    ranks && kind !== "not_measured" && linkTo(run, { view: "time", ranks }),
  ].filter((link) => !!link) as HTMLAnchorElement[];
  if (!links.length) return;
  const line = finding.appendChild(document.createElement("p"));
  line.className = "frame-evidence";
  line.append("See it in", ...links);
}

function wrap(cell: Element | null | undefined, link: HTMLAnchorElement | undefined): void {
  if (!cell?.textContent || !link) return;
  link.className = "link plain";
  link.replaceChildren(...cell.childNodes);
  cell.append(link);
}

function linkCell(run: Run, cell: HTMLElement): void {
  const { path } = cell.dataset;
  const metric = cell.closest<HTMLElement>("[data-metric]")?.dataset.metric;
  const code = linkToCode(run, { path, metric });
  if (cell.querySelector("details")) {
    const links = [code, metric && linkTo(run, { view: "heap", path, metric })];
    const beside = Object.assign(document.createElement("span"), { className: "frame-evidence" });
    beside.append(...links.filter((link) => !!link).map((link) => link as HTMLAnchorElement));
    return cell.prepend(beside);
  }
  wrap(cell, code);
  const before = cell.previousElementSibling;
  if (before?.matches(".name:first-child:not([data-path])"))
    wrap(before, linkTo(run, { view: "flame", path, metric }));
}

export function linkEvidence(run: Run): void {
  for (const finding of document.querySelectorAll<HTMLElement>("li[data-kind]"))
    linkFinding(run, finding);
  for (const cell of document.querySelectorAll<HTMLElement>("td[data-path]")) linkCell(run, cell);
}
