// Puts events to workflows, through GitHub's own parser and evaluator. Run it where `make evaluator` installed them.
// Reads {workflows: {name: text}, contexts: [...]}. For each workflow and context, prints the concurrency group of
// the one job, or null if no job starts.
import { readFileSync } from "node:fs";
import { register } from "node:module";

// The parser is published for bundlers: it imports JSON without saying so.
const hook = `export const load = (url, context, next) =>
  next(url, url.endsWith(".json") ? { ...context, importAttributes: { type: "json" } } : context);`;
register(`data:text/javascript,${encodeURIComponent(hook)}`);
const { NoOperationTraceWriter, convertWorkflowTemplate, parseWorkflow } = await import("@actions/workflow-parser");
const { Evaluator, Lexer, Parser, data } = await import("@actions/expressions");

const success = { name: "success", minArgs: 0, maxArgs: 0, call: () => new data.BooleanData(true) };

function evaluate(expression, context) {
  const tree = new Parser(new Lexer(expression).lex().tokens, Object.keys(context), [success]).parse();
  const values = JSON.parse(JSON.stringify(context), data.reviver);
  return new Evaluator(tree, values, new Map([["success", success]])).evaluate().coerceString();
}

function group(workflow, context) {
  const { event_name: name, event } = context.github;
  const trigger = workflow.events[name];
  const [job] = workflow.jobs;
  const heard = trigger && (!trigger.types || trigger.types.includes(event.action));
  const starts = heard && evaluate(`!!(${job.if.expression})`, context) === "true";
  return starts ? evaluate(job.concurrency.expression, context) : null;
}

const { workflows, contexts } = JSON.parse(readFileSync(0, "utf8"));
const groups = {};
for (const [name, content] of Object.entries(workflows)) {
  const parsed = parseWorkflow({ name, content }, new NoOperationTraceWriter());
  const workflow = await convertWorkflowTemplate(parsed.context, parsed.value);
  if (workflow.errors?.length) throw new Error(JSON.stringify(workflow.errors));
  groups[name] = contexts.map((context) => group(workflow, context));
}
console.log(JSON.stringify(groups));
