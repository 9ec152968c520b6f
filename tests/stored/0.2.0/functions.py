def compare_lengths(question, a, b):
    return "first" if len(a) >= len(b) else "second"


def score_length(question, answer):
    return 1 + len(answer) % 5
