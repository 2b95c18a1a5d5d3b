// The pages about the machine and what the job took of it.

import { duration, endOfPath, heading, percent, plain, size } from "../format";
import { Bars, Card, Empty, Pair } from "../parts/basics";
import { Chart, perSecond, type Series } from "../parts/chart";
import { rowsOf, TableCard } from "../parts/table";
import { amount, numberIn, type Row, textIn, useRows } from "../run";

const byteRate = (bytes: number) => `${size(bytes)}/s`;

// The columns of `usage-over-time` whose names match, as rates unless they are levels.
function OverTime(props: {
  id: string;
  title: string;
  about: string;
  columns: RegExp;
  words: (value: number) => string;
  isLevel?: boolean;
}) {
  const rows = useRows("usage-over-time");
  const series = Object.keys(rows[0] ?? {})
    .filter((column) => props.columns.test(column) && rows.some((row) => row[column] !== null))
    .map(
      (column): Series => ({
        name: heading(column),
        of: props.isLevel ? (row) => numberIn(row, column) : perSecond(column),
      }),
    );
  if (series.length === 0) return null;
  const isZero = series.every(({ of }) => rows.every((row) => !of(row)));
  return (
    <Card id={props.id} title={props.title} about={props.about}>
      {isZero ? (
        <Empty>There was none.</Empty>
      ) : (
        <Chart id={props.id} rows={rows} series={series} words={props.words} />
      )}
    </Card>
  );
}

const CpuChart = () => (
  <OverTime id="cpu-time" title="CPUs in use" about="Summed over ranks" columns={/^(user|system)_s$/} words={plain} />
);
const DiskChart = () => (
  <OverTime
    id="disk-traffic"
    title="Disk traffic"
    about="As the kernel counts it"
    columns={/^disk_.*_bytes$/}
    words={byteRate}
  />
);

export const Cpus = () => (
  <>
    <CpuChart />
    <TableCard name="cpus" title="Processors and affinity" firstRows={30} />
    <TableCard name="threads" title="Threads" />
  </>
);

export const Memory = () => (
  <>
    <OverTime
      id="resident"
      title="Resident memory"
      about="Summed over ranks"
      columns={/^rss_bytes$/}
      words={size}
      isLevel
    />
    <TableCard name="memory" title="Memory" />
    <TableCard name="allocations" title="Allocations" isOptional firstRows={8} also={["peak_bytes"]} />
  </>
);

export function Disks() {
  const disks = useRows("disks").filter((row) => amount(row, "size_bytes") > 0 && row.free_bytes !== null);
  const onIt = (row: Row) => rowsOf("files", "files", `mount=${row.mount}`);
  return (
    <>
      <Pair>
        {disks.length > 0 && (
          <Card title="Space" about="How full each file system is, as df counts it">
            <Bars
              bars={disks.slice(0, 12).map((row) => {
                const share = numberIn(row, "used_share");
                return {
                  name: textIn(row, "mount"),
                  note: textIn(row, "type"),
                  link: onIt(row),
                  share: share ?? Number.NaN,
                  words: `${share === undefined ? "" : `${percent(share)} full · `}${size(amount(row, "free_bytes"))} free of ${size(amount(row, "size_bytes"))}`,
                  fill: (share ?? 0) > 0.95 ? "var(--waiting-fill)" : "var(--accent)",
                };
              })}
            />
          </Card>
        )}
        <DiskChart />
      </Pair>
      <TableCard
        name="disks"
        title="File systems"
        cell={(column, row) => (column === "mount" ? <a href={onIt(row)}>{row.mount}</a> : undefined)}
      />
      <TableCard name="file-kinds" title="Kinds of file" isOptional />
    </>
  );
}

function MpiIoParts() {
  const [row] = useRows("mpi-io", "totals");
  const bar = (name: string, column: string, fill: string) => ({
    name,
    share: amount(row, column) / amount(row, "time_s"),
    fill: `var(--${fill}-fill)`,
    words: duration(amount(row, column)),
  });
  if (!row?.time_s || row.wait_s === null) return null;
  return (
    <Bars
      bars={[
        bar("File system", "file_system_s", "files"),
        bar("Waiting", "wait_s", "waiting"),
        bar("Exchange", "exchange_s", "transfer"),
      ]}
    />
  );
}

const stemOf = (row: Row) => textIn(row, "path").replace(/\*$/, "");
const toDisk = (row: Row) => row.mount && <a href={rowsOf("disks", "disks", `mount=${row.mount}`)}>{row.mount}</a>;

export function Files() {
  const calls = useRows("mpi-io");
  const isOf = (call: Row, file: Row) =>
    call.path === file.path || (textIn(call, "path").endsWith("*") && textIn(file, "path").startsWith(stemOf(call)));
  const ofFile = (column: string, row: Row) => {
    if (column !== "path") return column === "mount" ? toDisk(row) : undefined;
    const call = calls.find((one) => isOf(one, row));
    return (
      <>
        {row.is_open === true && <span class="badge running">open</span>}{" "}
        {call && (
          <a class="badge imported" href={rowsOf("files", "mpi-io", textIn(call, "path"))}>
            MPI-IO
          </a>
        )}{" "}
        {endOfPath(textIn(row, "path"))}
      </>
    );
  };
  const ofCall = (column: string, row: Row) => {
    if (column === "function")
      return <a href={rowsOf("communication", "sites", textIn(row, column))}>{row.function}</a>;
    if (column === "path")
      return row.path && <a href={rowsOf("files", "files", stemOf(row))}>{endOfPath(textIn(row, "path"))}</a>;
    return column === "mount" ? toDisk(row) : undefined;
  };
  return (
    <>
      <TableCard name="files" title="Files" firstRows={20} cell={ofFile} also={["mount"]} />
      <TableCard
        name="mpi-io"
        title="MPI-IO"
        whyEmpty="The job has made no MPI-IO call."
        cell={ofCall}
        also={["path", "mount"]}
      >
        <MpiIoParts />
      </TableCard>
      <TableCard name="hints" title="Hints" isOptional />
    </>
  );
}

export const Software = () => <TableCard name="software" title="Software" firstRows={30} />;

export const Parameters = () => (
  <TableCard
    name="parameters"
    title="Parameters"
    firstRows={60}
    rowClass={(row) => (row.is_changed ? "changed" : undefined)}
    cell={(column, row) =>
      column === "value" && row.is_changed ? (
        <>
          {row.value} <span class="badge changed">changed</span>
        </>
      ) : undefined
    }
  />
);

export function Usage() {
  return (
    <>
      <TableCard name="usage" title="Totals" asFacts />
      <Pair>
        <CpuChart />
        <OverTime
          id="faults"
          title="Page faults and context switches"
          about="Per second"
          columns={/faults$|switches$/}
          words={plain}
        />
        <DiskChart />
        <OverTime
          id="network"
          title="Network traffic"
          about="The ranks' TCP connections, and all of their nodes' traffic"
          columns={/^(net|tcp).*_bytes$/}
          words={byteRate}
        />
      </Pair>
      <TableCard name="summary" title="Summary" asFacts hide={["command"]} />
      <TableCard name="processes" title="Processes" />
    </>
  );
}
