// Names and colours of techniques. A fine-tuned model may have labels outside the taxonomy.

import { createOptions, tags } from "./dom.js";
import { settings } from "./state.js";

export const getTechnique = (label) =>
  settings.techniques.find((technique) => technique.label === label) ?? {
    label,
    name: label,
    group_index: settings.groups.length - 1,
  };

export const getGroup = (label) => settings.groups[getTechnique(label).group_index];

/** "Appeal to fear" for "Appeal to fear or prejudice". */
export function getShortName(label) {
  const { name, definition } = getTechnique(label);
  return definition ? name.split(/,| or /)[0] : name;
}

export const getColourStyle = (label) => `--colour: ${getGroup(label).colour}`;

export function createTechniqueOptions(article, selectedLabel) {
  const labels = new Set([...settings.techniques.map(({ label }) => label), ...article.model_labels]);
  return [...Map.groupBy(labels, getGroup)].map(([group, groupLabels]) =>
    tags.optgroup(
      { label: group.name },
      createOptions(
        groupLabels.map((label) => [label, getTechnique(label).name]),
        selectedLabel,
      ),
    ),
  );
}
