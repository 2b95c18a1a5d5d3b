// An answer that needs tiles, and so comes later.
import { useEffect, useMemo, useState } from "preact/hooks";

// The latest that has come, and whether it is to an earlier question.
export function useAsync<T>(ask: () => Promise<T>, inputs: unknown[], delay = 0): [T | undefined, isStale: boolean] {
  const question = useMemo(() => ask, inputs);
  const [last, setLast] = useState<{ question: unknown; answer: T }>();
  useEffect(() => {
    let isWanted = true;
    const timer = setTimeout(() => void question().then((answer) => isWanted && setLast({ question, answer })), delay);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [question, delay]);
  return [last?.answer, last?.question !== question];
}
