"""Writes an untrained ACT policy, of the usual size, into the folder that its argument names."""

import sys

import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.factory import make_pre_post_processors


def main(folder: str) -> None:
    torch.manual_seed(0)
    config = ACTConfig(
        input_features={
            "observation.state": PolicyFeature(FeatureType.STATE, (6,)),
            "observation.images.front": PolicyFeature(FeatureType.VISUAL, (3, 480, 640)),
        },
        output_features={"action": PolicyFeature(FeatureType.ACTION, (6,))},
        pretrained_backbone_weights=None,
        device="cpu",
    )
    # It asks for a pan, an elbow and a gripper past their limits, but keeps clear of the table.
    stats = {
        "observation.state": {"mean": torch.zeros(6), "std": torch.full((6,), 30.0)},
        "observation.images.front": {"mean": torch.full((3, 1, 1), 0.5), "std": torch.full((3, 1, 1), 0.25)},
        "action": {"mean": torch.tensor([250.0, -10, -250, 0, 0, -50]), "std": torch.tensor([40.0, 8, 40, 20, 40, 20])},
    }
    for part in ACTPolicy(config), *make_pre_post_processors(config, dataset_stats=stats):
        part.save_pretrained(folder)


main(sys.argv[1])
