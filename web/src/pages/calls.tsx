// The routines that the job has called, by their role, each in the order of its first call.
import { choose, linkTo, setting } from "../address";
import { duration, whole } from "../format";
import { Card, Empty, ExternalLink, Loading, Prose } from "../parts/basics";
import { Efficiency } from "../parts/efficiency";
import { Phases } from "../parts/phases";
import { Steps } from "../parts/steps";
import { formatPlace, TableCard } from "../parts/table";
import { amount, type Row, textIn, tilde, useJob, useRows, useTable } from "../run";
import { Now } from "./performance";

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

function Routine({ row }: { row: Row }) {
  return (
    <li class={row.is_active ? "active" : ""} title={`${row.name} ${formatPlace(row)}`}>
      <span class="name">
        {row.is_active && (
          <span role="img" aria-label="on the stack">
            ▶{" "}
          </span>
        )}
        <ExternalLink to={textIn(row, "link")}>{textIn(row, "name")}</ExternalLink>
      </span>
      <span class="amount">{whole(amount(row, "calls"))}×</span>
      <span class="amount">{row.time_s === null ? "–" : tilde(row) + duration(amount(row, "time_s"))}</span>
    </li>
  );
}

function Role({ title, rows, whyEmpty }: { title: string; rows: Row[]; whyEmpty: string }) {
  const shown = rows.filter((row, place) => place < 40 || row.is_active || setting("all") === title);
  return (
    <Card id={title.toLowerCase()} title={title}>
      {rows.length === 0 && (
        <p class="faint">
          <Prose text={whyEmpty} />
        </p>
      )}
      <ol class="routines">
        {shown.map((row) => (
          <Routine key={row.name} row={row} />
        ))}
      </ol>
      {shown.length < rows.length && (
        <button type="button" class="plain" onClick={() => choose({ all: title })}>
          Show all {whole(rows.length)}
        </button>
      )}
    </Card>
  );
}

export function Calls() {
  const job = useJob();
  const routines = useTable("routines");
  const kernels = useTable("kernels");
  const now = useRows("now");
  const regions = useTable("regions");
  if (!routines || !regions) return <Loading />;
  // Without regions, the samples and the steps say what the program does.
  const isPlain = regions.rows.length === 0 && !job.source;
  const shownRoles = roles.filter(([role]) => !isPlain || routines.rows.some((row) => row.role === role));
  return (
    <>
      {isPlain && (
        <>
          <Now stack={[]} />
          <Phases />
          <Steps isOptional />
        </>
      )}
      {shownRoles.length > 0 && (
        <p class="lead">
          Each list is in the order of first call, with calls and time summed over ranks.{" "}
          <span class="active">▶ Red</span> routines{" "}
          {job.status === "running"
            ? "are on the stack now"
            : `were on the stack at the ${job.isOver ? "end" : "last update"}`}
          .
        </p>
      )}

      <div class="roles">
        {shownRoles.map(([role, title, whyEmpty]) => (
          <Role
            key={role}
            title={title}
            rows={routines.rows.filter((row) => row.role === role)}
            whyEmpty={job.source ? "The recording has none." : (role === "gpu" && kernels?.note) || whyEmpty}
          />
        ))}
      </div>
      {routines.rows.length === 0 && now.length === 0 && (
        <Empty>
          The <a href={linkTo("code")}>Code</a> page shows every function by samples, with no change to the program.{" "}
          <Prose text="To time routines exactly, build with `parscope flags --instrument routines`." />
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
              <ExternalLink to={textIn(row, "link")}>{textIn(row, "name")}</ExternalLink>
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
