-- In the manner of Django: constraints are added afterwards, and a UUID is 32 characters.
CREATE TABLE `app_kind` (`id` integer AUTO_INCREMENT NOT NULL PRIMARY KEY, `app_label` varchar(100) NOT NULL, `model` varchar(100) NOT NULL);
CREATE TABLE `app_user` (`id` integer AUTO_INCREMENT NOT NULL PRIMARY KEY, `last_login` datetime(6) NULL, `is_staff` bool NOT NULL, `username` varchar(150) NOT NULL UNIQUE, `email` varchar(254) NOT NULL, `ip` char(39) NULL);
CREATE TABLE `app_profile` (`user_id` integer NOT NULL PRIMARY KEY, `age` smallint UNSIGNED NOT NULL CHECK (`age` >= 0), `wait` bigint NOT NULL, `data` json NOT NULL);
CREATE TABLE `app_user_friends` (`id` bigint AUTO_INCREMENT NOT NULL PRIMARY KEY, `from_user_id` integer NOT NULL, `to_user_id` integer NOT NULL);
CREATE TABLE `app_session` (`session_key` varchar(40) NOT NULL PRIMARY KEY, `session_data` longtext NOT NULL, `expire_date` datetime(6) NOT NULL);
CREATE TABLE `app_event` (`id` char(32) NOT NULL PRIMARY KEY, `starts` date NOT NULL, `ends` date NOT NULL, `price` numeric(10, 2) NOT NULL, `weight` double precision NOT NULL, `kind_id` integer NULL, `owner_id` integer NOT NULL UNIQUE, `parent_id` char(32) NULL);
ALTER TABLE `app_kind` ADD CONSTRAINT `app_kind_uniq` UNIQUE (`app_label`, `model`);
ALTER TABLE `app_profile` ADD CONSTRAINT `app_profile_fk` FOREIGN KEY (`user_id`) REFERENCES `app_user` (`id`);
ALTER TABLE `app_user_friends` ADD CONSTRAINT `friends_uniq` UNIQUE (`from_user_id`, `to_user_id`);
ALTER TABLE `app_user_friends` ADD CONSTRAINT `friends_from_fk` FOREIGN KEY (`from_user_id`) REFERENCES `app_user` (`id`);
ALTER TABLE `app_user_friends` ADD CONSTRAINT `friends_to_fk` FOREIGN KEY (`to_user_id`) REFERENCES `app_user` (`id`);
ALTER TABLE `app_user_friends` ADD CONSTRAINT `not_oneself` CHECK (NOT (`from_user_id` = (`to_user_id`)));
ALTER TABLE `app_event` ADD CONSTRAINT `event_kind_fk` FOREIGN KEY (`kind_id`) REFERENCES `app_kind` (`id`);
ALTER TABLE `app_event` ADD CONSTRAINT `event_owner_fk` FOREIGN KEY (`owner_id`) REFERENCES `app_profile` (`user_id`);
ALTER TABLE `app_event` ADD CONSTRAINT `event_parent_fk` FOREIGN KEY (`parent_id`) REFERENCES `app_event` (`id`);
ALTER TABLE `app_event` ADD CONSTRAINT `in_order` CHECK (`ends` >= (`starts`));
INSERT INTO `app_kind` (`app_label`, `model`) VALUES ('app', 'user'), ('app', 'event');
