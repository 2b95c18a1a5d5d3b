// The routines that the job has called, by their role, each in the order of its first call.

import { choose, setting } from "../address";
import { Card, Empty, Loading, Outward, Prose } from "../parts/basics";
import { Efficiency } from "../parts/efficiency";
import { PartialSums } from "../parts/sums";
import { placeWords, TableCard } from "../parts/table";
import { amount, groupBy, type Row, textIn, total, useJob, useRows, useTable } from "../run";
import { duration, whole } from "../words";

const roles: [role: string, title: string, whyEmpty: string][] = [
  [
    "application",
    "Application",
    "None is timed. Mark some with `parscope_begin`, or build with `parscope flags --instrument routines`.",
  ],
  ["library", "Library", "No BLAS, LAPACK, FFTW or cuBLAS has been called, and no region has this kind."],
  ["callback", "Callback", "None has been called. `parscope_kind` gives a region this kind."],
  ["internal", "Internal", "None has been called. `parscope_kind` gives a region this kind."],
  ["gpu", "GPU", "No kernel has run."],
];

// A routine that is reached by several paths has several rows.
function Routine({ name, rows }: { name: string; rows: Row[] }) {
  const isActive = rows.some((row) => row.is_active);
  const hasTime = rows.some((row) => row.time_s !== null);
  return (
    <li class={isActive ? "active" : ""} title={`${name} ${placeWords(rows[0])}`}>
      <span class="name">
        {isActive && (
          <span role="img" aria-label="on the stack">
            ▶{" "}
          </span>
        )}
        <Outward to={textIn(rows[0], "link")}>{name}</Outward>
      </span>
      <span class="amount">{whole(total(rows, "calls"))}×</span>
      <span class="amount">
        {hasTime ? `${rows.some((row) => row.estimated) ? "~" : ""}${duration(total(rows, "time_s"))}` : "–"}
      </span>
    </li>
  );
}

function Role({ title, rows, whyEmpty }: { title: string; rows: Row[]; whyEmpty: string }) {
  const first = (group: Row[]) => Math.min(...group.map((row) => amount(row, "first_s")));
  const routines = [...groupBy(rows, (row) => textIn(row, "name"))].sort(([, a], [, b]) => first(a) - first(b));
  const limit = setting("all") === title ? routines.length : 40;
  const shown = routines.filter(([, group], place) => place < limit || group.some((row) => row.is_active));
  return (
    <Card id={title.toLowerCase()} title={title}>
      {rows.length === 0 && (
        <p class="faint">
          <Prose text={whyEmpty} />
        </p>
      )}
      <ol class="routines">
        {shown.map(([name, group]) => (
          <Routine key={name} name={name} rows={group} />
        ))}
      </ol>
      {shown.length < routines.length && (
        <button type="button" class="plain" onClick={() => choose({ all: title })}>
          Show all {whole(routines.length)}
        </button>
      )}
    </Card>
  );
}

export function Calls() {
  const job = useJob();
  const regions = useTable("regions");
  const math = useRows("math");
  const kernels = useTable("kernels");
  const now = useRows("now");
  if (!regions) return <Loading />;
  const names = new Set(regions.rows.map((row) => row.name));
  // A routine's time inside itself is part of its outermost call already.
  const byId = new Map(regions.rows.map((row) => [row.id, row]));
  const isInside = (row: Row, outer = byId.get(row.parent)): boolean =>
    outer !== undefined &&
    (outer.name === row.name || (byId.has(outer.parent) && isInside(row, byId.get(outer.parent))));
  const routines: Row[] = [
    ...regions.rows.map((row) => ({
      ...row,
      role: row.role ?? "application",
      time_s: isInside(row) ? 0 : (row.total_s ?? null),
    })),
    ...math
      .filter((row) => !names.has(row.function))
      .map((row) => ({ ...row, role: "library", name: row.function ?? "" })),
    ...(kernels?.rows ?? []).map((row) => ({ ...row, role: "gpu" })),
  ];
  return (
    <>
      <p class="lead">
        Each list is in the order of first call, with calls and time summed over ranks.{" "}
        <span class="active">▶ Red</span> routines{" "}
        {job.status === "running" ? "are on the stack now" : "were on the stack at the end"}.
      </p>
      <PartialSums of="regions" />

      <PartialSums of="math" />

      <PartialSums of="kernels" />
      <div class="roles">
        {roles.map(([role, title, whyEmpty]) => (
          <Role
            key={role}
            title={title}
            rows={routines.filter((row) => row.role === role)}
            whyEmpty={job.source ? "The recording has none." : (role === "gpu" && kernels?.note) || whyEmpty}
          />
        ))}
      </div>
      {routines.length === 0 && now.length === 0 && (
        <Empty>
          The <a href="#code">Code</a> page shows every function by samples, with no change to the program.
        </Empty>
      )}
      <TableCard
        name="regions"
        title="Regions"
        isOptional
        firstRows={30}
        hide={["path", "is_active"]}
        rowClass={(row) => (row.is_active ? "active" : undefined)}
        cell={(column, row) =>
          column === "name" ? (
            <>
              {row.is_active ? "▶ " : ""}
              <Outward to={textIn(row, "link")}>{textIn(row, "name")}</Outward>
            </>
          ) : undefined
        }
      />
      <TableCard name="now" title="MPI calls in progress" isOptional />
      <TableCard name="openmp" title="OpenMP" isOptional />
      {!job.hasMpi && <Efficiency />}
      <TableCard name="marks" title="Marks" isOptional />
    </>
  );
}
