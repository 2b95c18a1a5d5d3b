// Every page, in the order of the menu.
import type { ComponentType } from "preact";
import { Timeline } from "../timeline/page";
import { Calls } from "./calls";
import { Code } from "./code";
import { Communication } from "./communication";
import { Gpus } from "./gpus";
import { Help } from "./help";
import { Links } from "./links";
import { Cpus, Disks, Files, Memory, Parameters, Software, Usage } from "./machine";
import { Main } from "./main";
import { Performance } from "./performance";

const page = (group: string, title: string, View: ComponentType, about: string) => ({
  name: title.toLowerCase(),
  group,
  title,
  View,
  about,
});

export const pages = [
  page("Job", "Main", Main, "The job's state, where its time went, and what would help"),
  page("Job", "Performance", Performance, "What runs now, how fast, and when the job will end"),
  page("Program", "Calls", Calls, "Routines in the order of their first call, and which are on the stack"),
  page("Program", "Code", Code, "Hotspots: sampled time by call path, function and source line"),
  page("Program", "Communication", Communication, "MPI calls, traffic, wait states and their causes"),
  page("Program", "Timeline", Timeline, "What each rank and thread did, moment by moment"),
  page("Machine", "CPUs", Cpus, "Processors, affinity and threads"),
  page("Machine", "GPUs", Gpus, "Devices, kernels, transfers and device memory"),
  page("Machine", "Memory", Memory, "Resident memory, and who allocated it"),
  page("Machine", "Disks", Disks, "File systems, their space and their rates"),
  page("Machine", "Files", Files, "Each file's calls and bytes, and the parts of MPI-IO"),
  page("Machine", "Software", Software, "The system, compilers and libraries"),
  page("Machine", "Parameters", Parameters, "Settings and limits, and the program's own parameters"),
  page("Machine", "Usage", Usage, "CPU time, faults and traffic, over time and in all"),
  page("More", "Links", Links, "Your own links, and the manual"),
  page("More", "Help", Help, "What each page and term means"),
];
