"""The 23 techniques of SemEval-2023 Task 3, by group. Definitions and examples are the project's own."""

from typing import NamedTuple


class Technique(NamedTuple):
    label: str
    name: str
    definition: str
    example: str


GROUPS: dict[str, tuple[Technique, ...]] = {
    "Attack on reputation": (
        Technique(
            "Name_Calling-Labeling",
            "Name calling or labelling",
            "Sticks a label on a person or group that the audience is meant to despise or admire.",
            "The clowns at the town hall have voted again.",
        ),
        Technique(
            "Guilt_by_Association",
            "Guilt by association",
            "Discredits a person or idea by linking it to something that the audience hates.",
            "Dictators also loved identity cards.",
        ),
        Technique(
            "Doubt",
            "Casting doubt",
            "Questions someone's competence or credibility instead of answering their case.",
            "Can a mayor who never ran a business be trusted with a budget?",
        ),
        Technique(
            "Appeal_to_Hypocrisy",
            "Appeal to hypocrisy",
            "Dismisses a position because its holder does not live up to it.",
            "She lectures us on emissions and flies every week.",
        ),
        Technique(
            "Questioning_the_Reputation",
            "Questioning the reputation",
            "Attacks someone's character or morals rather than the matter at hand.",
            "The chairman has lied and cheated all through his career.",
        ),
    ),
    "Justification": (
        Technique(
            "Flag_Waving",
            "Flag waving",
            "Backs an idea with pride in a nation or group, or with the good it would do that group.",
            "Every true patriot will stand behind this bill.",
        ),
        Technique(
            "Appeal_to_Authority",
            "Appeal to authority",
            "Treats a claim as true because of who said it.",
            "A famous professor says so, and that settles it.",
        ),
        Technique(
            "Appeal_to_Popularity",
            "Appeal to popularity",
            "Treats an idea as right because everyone is said to agree with it.",
            "Every other town has done it, so we should too.",
        ),
        Technique(
            "Appeal_to_Values",
            "Appeal to values",
            "Backs an idea by tying it to values that the audience holds dear.",
            "Anyone who cares about fairness and family will vote yes.",
        ),
        Technique(
            "Appeal_to_Fear-Prejudice",
            "Appeal to fear or prejudice",
            "Wins support by stirring up fear of, or prejudice against, the alternative.",
            "If this passes, no child will be safe on our streets.",
        ),
    ),
    "Simplification": (
        Technique(
            "Causal_Oversimplification",
            "Causal oversimplification",
            "Names a single cause for something that has many.",
            "The shops are closing because of the new bus lane.",
        ),
        Technique(
            "False_Dilemma-No_Choice",
            "False dilemma or no choice",
            "Presents one or two options as the only ones.",
            "Either we sell the park or the town goes bankrupt.",
        ),
        Technique(
            "Consequential_Oversimplification",
            "Consequential oversimplification",
            "Claims that one step will set off an unlikely chain of results.",
            "First parking fees, then no cars, and soon no freedom at all.",
        ),
    ),
    "Distraction": (
        Technique(
            "Straw_Man",
            "Straw man",
            "Swaps an opponent's position for a weaker one and attacks that.",
            "They want a speed limit, so they think nobody should drive.",
        ),
        Technique(
            "Red_Herring",
            "Red herring",
            "Brings in an unrelated matter to draw attention from the issue.",
            "You ask about the missing funds, but look at our lovely new library.",
        ),
        Technique(
            "Whataboutism",
            "Whataboutism",
            "Answers a charge by pointing at what others have done.",
            "Our delays? What about the bridge that they never finished?",
        ),
    ),
    "Call": (
        Technique(
            "Slogans",
            "Slogans",
            "Uses a short, striking phrase in place of an argument.",
            "Our town, our rules!",
        ),
        Technique(
            "Conversation_Killer",
            "Conversation killer",
            "Uses a stock phrase to shut down thought and discussion.",
            "That is just how things are. End of story.",
        ),
        Technique(
            "Appeal_to_Time",
            "Appeal to time",
            "Argues that the moment itself demands action.",
            "It is now or never: the time has come to act.",
        ),
    ),
    "Manipulative wording": (
        Technique(
            "Loaded_Language",
            "Loaded language",
            "Uses words with a strong emotional charge to sway the reader.",
            "The council's disgraceful scheme will gut the neighbourhood.",
        ),
        Technique(
            "Obfuscation-Vagueness-Confusion",
            "Obfuscation, vagueness or confusion",
            "Is unclear on purpose, so that readers supply their own meaning.",
            "Certain steps may have been taken in line with various needs.",
        ),
        Technique(
            "Exaggeration-Minimisation",
            "Exaggeration or minimisation",
            "Makes something seem far bigger, or far smaller, than it is.",
            "This is the worst decision in the history of the country.",
        ),
        Technique(
            "Repetition",
            "Repetition",
            "Repeats a word or message until it sticks.",
            "They failed on housing, failed on schools and failed on roads.",
        ),
    ),
}

TECHNIQUES = {technique.label: technique for techniques in GROUPS.values() for technique in techniques}
GROUP_OF = {technique.label: group for group, techniques in GROUPS.items() for technique in techniques}
LABELS = tuple(TECHNIQUES)
GENRES = ("opinion", "reporting", "satire")
#: What a figure rests on, by the `label_source` of an entry of `config.scores`, from the most reliable to the least.
LABEL_SOURCES = {
    "human": "people's labels",
    "model": "model labels on real text",
    "synthetic": "model-written text",
}
